#include <warpsolve/summary.hpp>

namespace warpsolve {

std::string_view to_string(Status status) {
  switch (status) {
    case Status::converged:
      return "converged";
    case Status::completed:
      return "completed";
    case Status::noise_level:
      return "noise_level";
    case Status::precision_limit:
      return "precision_limit";
    case Status::iteration_limit:
      return "iteration_limit";
    case Status::time_limit:
      return "time_limit";
    case Status::diverged:
      return "diverged";
    case Status::breakdown:
      return "breakdown";
    case Status::cancelled:
      return "cancelled";
  }
  return "unknown";
}

std::string_view to_string(StoppingTest test) {
  return test == StoppingTest::residual ? "residual" : "normal_residual";
}

}  // namespace warpsolve
