"""MIG configs as mig-parted reads them, and the GPUs that they must fit."""
