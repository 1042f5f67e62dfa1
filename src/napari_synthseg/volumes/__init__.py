"""Arrays with a voxel size: reading, writing and masking."""
