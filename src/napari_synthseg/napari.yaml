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
    - id: napari-synthseg.segment
      title: Segment from clicks
      python_name: napari_synthseg.widgets.dock:SegmentDock
    - id: napari-synthseg.compare
      title: Compare labels with a truth
      python_name: napari_synthseg.widgets.compare_dock:CompareDock
    - id: napari-synthseg.composite_3d
      title: Open the 3D sample
      python_name: napari_synthseg.plugin.sample:composite_3d
    - id: napari-synthseg.composite_2d
      title: Open the 2D sample
      python_name: napari_synthseg.plugin.sample:composite_2d
    - id: napari-synthseg.earlywood
      title: Open the simulated earlywood
      python_name: napari_synthseg.plugin.sample:earlywood
    - id: napari-synthseg.latewood
      title: Open the simulated latewood
      python_name: napari_synthseg.plugin.sample:latewood
    - id: napari-synthseg.reconstruct
      title: Reconstruct a volume from projections
      python_name: napari_synthseg.widgets.reconstruct:ReconstructDock
  sample_data:
    - command: napari-synthseg.composite_3d
      key: composite-3d
      display_name: Composite with clicks (3D)
    - command: napari-synthseg.composite_2d
      key: composite-2d
      display_name: Composite with clicks (2D)
    - command: napari-synthseg.earlywood
      key: simulated-earlywood
      display_name: Simulated earlywood with clicks (2D)
    - command: napari-synthseg.latewood
      key: simulated-latewood
      display_name: Simulated latewood with clicks (2D)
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
    - command: napari-synthseg.segment
      display_name: Segment
    - command: napari-synthseg.compare
      display_name: Compare
    - command: napari-synthseg.measure
      display_name: Measure
    - command: napari-synthseg.reconstruct
      display_name: Reconstruct
  menus:
    napari/layers/segment:
      - command: napari-synthseg.segment
    napari/layers/measure:
      - command: napari-synthseg.compare
      - command: napari-synthseg.measure
