name: napari-synthseg
display_name: SynthSeg
categories: [Segmentation, Measurement]
contributions: {}
