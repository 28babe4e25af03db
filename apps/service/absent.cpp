// Takes the service's place in a build without it.
#include "apps/service/service.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::service {

void serve(const Config& /*config*/) {
  detail::refuse(
      "this build lacks the service: install Boost's headers, 1.74 or later (libboost-dev on Debian), and "
      "build with -DWARPSOLVE_SERVICE=ON");
}

}  // namespace warpsolve::service
