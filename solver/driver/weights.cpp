#include "solver/driver/weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "solver/survey/lines.hpp"

namespace warpsolve::detail {

LoadedWeights RowWeights::load(const Weights& weights) {
  if (!weights) return {};
  if (const std::optional<TypedArray>& array = weights.array()) {
    load_given(*array);
  } else {
    load_from_rows(weights.is_sirt() ? Held::sirt : Held::row_norms);
  }
  return loaded_;
}

std::vector<double> RowWeights::values(const Weights& weights) {
  const std::int64_t rows = engine_.matrix().facts().rows;
  std::vector<double> found(rows, 1);
  if (!weights) return found;
  const LoadedWeights loaded = load(weights);
  found = download_reals(engine_.context().allocator(), precision_, loaded.array, rows);
  for (double& weight : found) weight = std::ldexp(weight, 2 * loaded.exponent);
  return found;
}

void RowWeights::load_from_rows(Held kind) {
  if (held_ == kind) return;
  const bool is_sirt = kind == Held::sirt;
  Matrix& matrix = engine_.matrix();
  if (matrix.facts().matrix_free) {
    refuse(
        "{} weights need the matrix's entries, which an operator does not give: pass the weights as an array",
        is_sirt ? "sirt" : "rows");
  }
  Allocator& memory = engine_.context().allocator();
  const double scale = std::ldexp(1.0, -matrix_exponent_);
  Buffer<double> sums;
  if (is_sirt) {
    sums = memory.uninitialised<double>(matrix.facts().rows);
    matrix.row_sums(scale, sums.data());
  } else {
    sums = line_squares(engine_.context(), matrix, {scale}).rows;
  }
  std::vector<double> values = memory.download(sums.data(), sums.size());
  for (double& value : values) value = value > 0 ? std::min(1 / value, largest_real<double>) : 0;
  upload(std::move(values), (is_sirt ? -1 : -2) * matrix_exponent_);
  held_ = kind;
}

void RowWeights::load_given(const TypedArray& array) {
  incoming_.read(engine_, precision_, array, "the array of weights", true);
  const bool unchanged = held_ == Held::given && incoming_.bytes() == given_.bytes();
  if (engine_.context().ranks().largest(unchanged ? 0 : 1) == 0) return;
  std::vector<double> values(array.size);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = incoming_[i];
    if (values[i] < 0 || !std::isfinite(values[i]))
      refuse("weights[{}] is {}; a weight must be finite and not negative", i, values[i]);
  }
  upload(std::move(values), 0);
  given_ = incoming_;
  held_ = Held::given;
}

/// The true weights are these times 2^exponent.
void RowWeights::upload(std::vector<double> weights, int exponent) {
  held_ = Held::none;
  const double largest = engine_.context().ranks().largest(std::accumulate(
      weights.begin(), weights.end(), 0.0, [](double a, double b) { return std::max(a, b); }));
  const int kept_exponent = largest > 0 ? (std::ilogb(largest) + exponent) / 2 : 0;
  // In two steps, since the whole factor may be beyond double's range.
  const int shift = exponent - 2 * kept_exponent;
  const double first = std::ldexp(1.0, shift / 2);
  const double second = std::ldexp(1.0, shift - shift / 2);
  for (double& weight : weights) weight = weight * first * second;
  upload_reals(weights, precision_, array_, engine_.context().allocator());
  loaded_ = {array_.data(), kept_exponent, next_revision()};
}

}  // namespace warpsolve::detail
