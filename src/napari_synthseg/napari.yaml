name: napari-synthseg
display_name: SynthSeg
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-synthseg.read
      title: Open a scan or a segmentation
      python_name: napari_synthseg.plugin.reader:get_reader
    - id: napari-synthseg.write_image
      title: Save a scan with its voxel size
      python_name: napari_synthseg.plugin.writer:write_image
    - id: napari-synthseg.write_labels
      title: Save labels with their voxel size and phases
      python_name: napari_synthseg.plugin.writer:write_labels
    - id: napari-synthseg.measure
      title: Measure phases and objects
      python_name: napari_synthseg.widgets.measure.dock:MeasureDock
  readers:
    - command: napari-synthseg.read
      accepts_directories: true
      filename_patterns: [
        "*.tif", "*.tiff", "*.btf", "*.tf8", "*.png", "*.bmp", "*.jpg", "*.jpeg",
        "*.raw", "*.vol", "*.zraw", "*.bin", "*.dat", "*.img", "*.mhd", "*.mha", "*.nhdr", "*.nrrd", "*.vgi", "*.info",
        "*.h5", "*.hdf5", "*.hdf", "*.nxs", "*.nx", "*.zarr",
      ]
  writers:
    - command: napari-synthseg.write_labels
      display_name: labels with voxel size and phases
      layer_types: [labels]
      filename_extensions: [.tif, .tiff, .zarr, .raw, .mhd]
    - command: napari-synthseg.write_image
      display_name: scan with voxel size
      layer_types: [image]
      filename_extensions: [.tif, .tiff, .zarr, .raw, .mhd]
  widgets:
    - command: napari-synthseg.measure
      display_name: Measure
  menus:
    napari/layers/measure:
      - command: napari-synthseg.measure
