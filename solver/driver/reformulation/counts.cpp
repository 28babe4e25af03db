// What MLEM asks of its input, and its start.
#include <algorithm>
#include <cmath>

#include "solver/driver/reformulation/call.hpp"

namespace warpsolve::detail {

void solve_for_counts(const Call& call) {
  const Precision precision = call.matrix->precision();
  if (precision.complex()) refuse("mlem needs a real matrix and real counts: use sirt or landweber");
  // Returns the largest.
  const auto require_no_negatives = [&](const void* data, std::int64_t length, const char* name,
                                        std::size_t column) {
    const std::vector<double> values = download_reals(call.memory(), precision, data, length);
    const auto found = std::ranges::find_if(values, [](double value) { return value < 0; });
    if (found == values.end()) return values.empty() ? 0 : std::ranges::max(values);
    refuse(
        "mlem is for counts, but {}[{}]{} is negative, at {:.3g}: set those to 0, or use sirt with a lower "
        "bound of 0",
        name, found - values.begin(),
        call.systems.names_columns ? fmt::format(" of column {}", call.systems.first_column + column + 1)
                                   : "",
        *found);
  };
  if (call.options.upper.value().value_or(0) < 0)
    refuse("mlem keeps x from being negative, so the upper bound must not be");
  Call started = call;
  started.options.start_from_x = true;
  Buffer<std::byte> ones;
  upload_reals(call.matrix->subsets(call.options).used_columns(), precision, ones, call.memory());
  const auto loss = call.memory().uninitialised<double>(1);
  for (std::size_t k = 0; k < call.systems.count; ++k) {
    const double largest = require_no_negatives(call.b(k), call.rows(), "b", k);
    if (call.options.start_from_x) {
      require_no_negatives(call.x(k), call.cols(), "x0", k);
      continue;
    }
    call.memory().copy(call.x(k), ones.data(), call.bytes_of(call.cols()));
    // The iterates do not depend on the start's size, and ones may be out of range beside the answer.
    const int size =
        largest > 0 && std::isfinite(largest) ? std::ilogb(largest) - call.matrix->findings().exponent() : 0;
    if (std::abs(size) > precision.headroom())
      call.engine().passes().rescale({call.x(k), call.cols()}, size, nullptr, loss.data());
  }
  solve_directly(started);
}

}  // namespace warpsolve::detail
