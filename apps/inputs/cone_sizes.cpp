#include "apps/inputs/cone_sizes.hpp"

#include <cmath>

#include "kernels/core/errors.hpp"

namespace warpsolve::inputs {

bool is_cone_size(double number) { return number >= 1 && number < 0x1p53 && number == std::floor(number); }

std::vector<std::int64_t> read_cone_sizes(detail::FileReader file, const std::string& vector_name,
                                          std::int64_t length) {
  std::vector<std::int64_t> sizes;
  double sum = 0;
  for (const double size : file.read_vector<double>()) {
    if (!is_cone_size(size)) {
      detail::refuse("{}: entry {} is {}, but a cone size is a whole number, 1 or more", file.name(),
                     sizes.size() + 1, size);
    }
    sizes.push_back(static_cast<std::int64_t>(size));
    sum += size;
  }
  if (sum != static_cast<double>(length)) {
    detail::refuse("the sizes in {} add up to {:.0f}, but {} has {} elements", file.name(), sum, vector_name,
                   length);
  }
  return sizes;
}

}  // namespace warpsolve::inputs
