# Compiled with crypto/csidh, once for each instance and layout.
curve_sources = files('addition_chain.c', 'elligator.c', 'isogeny.c', 'point.c', 'sqrt_velu.c')
