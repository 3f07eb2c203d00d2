from avdec.compat._aliases import take_over

take_over("torchcodec")
