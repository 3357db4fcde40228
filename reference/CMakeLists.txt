kerncheck_library(reference SOURCES convolution.cpp epilogue.cpp evaluate.cpp fast_dft.cpp fft.cpp USES kerncheck::ops)
