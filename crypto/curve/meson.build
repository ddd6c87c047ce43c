# These sources are compiled into each engine that uses them. curve_builds adds to an entry of
# engine_builds the generated sizes of their arrays, which depend on the prime.
curve_sources = files('addition_chain.c', 'elligator.c', 'isogeny.c', 'point.c', 'sqrt_velu.c')
curve_builds = {}
foreach prime : primes['csidh']
  limits = custom_target(output: prime + '_limits.h', depfile: prime + '_limits.h.d',
    command: [generate, 'tables.csidh', 'limits', prime],
  )
  foreach name, build : engine_builds
    if build['prime'] == prime
      curve_builds += {
        name: build + {
          'c_args': [build['c_args'], '-DCURVE_LIMITS="crypto/curve/@0@_limits.h"'.format(prime)],
          'dep': declare_dependency(sources: limits, dependencies: build['dep']),
        },
      }
    endif
  endforeach
endforeach
