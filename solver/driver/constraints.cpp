#include "solver/driver/constraints.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "kernels/cones/partition.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

/// The nearest float that is no further from `inward`, so that x in single still meets a bound given in
/// double.
double narrowed(double bound, float inward) {
  if (std::abs(bound) > largest_real<float>) return std::copysign(infinity, bound);
  const auto rounded = static_cast<float>(bound);
  return (inward > 0 ? rounded < bound : rounded > bound) ? std::nextafter(rounded, inward) : rounded;
}

/// A long cone's pieces each read all the others' sums, so both their length and their number grow as its
/// root.
std::vector<ConePiece> cut_into_pieces(const cones::Partition& cones) {
  constexpr int longest_whole = 32;
  std::vector<ConePiece> pieces;
  for (const bool wants_long : {true, false}) {
    for (std::int64_t cone = 0; cone < cones.count(); ++cone) {
      const auto head = static_cast<int>(cones.start(cone));
      const auto size = static_cast<int>(cones.size(cone));
      if ((size > longest_whole) != wants_long) continue;
      const int length = std::max(longest_whole, static_cast<int>(std::sqrt(size) / 2));
      const auto first_piece = static_cast<int>(pieces.size());
      for (int first = head; first < head + size; first += length) {
        pieces.push_back({first, std::min(first + length, head + size), head, first_piece,
                          wants_long ? ceil_div(size, length) : 0});
      }
    }
  }
  return pieces;
}

}  // namespace

ImageShape image_shape(std::span<const std::int64_t> shape, std::int64_t cols) {
  double elements = 1;
  for (const std::int64_t extent : shape) elements *= static_cast<double>(extent);
  if (elements != static_cast<double>(cols)) {
    refuse("the shape {} has {:.0f} elements, but x has {}, one for each of the matrix's columns",
           fmt::join(shape, " x "), elements, cols);
  }
  ImageShape image;
  for (const std::int64_t extent : shape) {
    if (extent == 1) continue;
    cols /= extent;
    image.extents.at(image.axes) = static_cast<int>(extent);
    image.strides.at(image.axes++) = static_cast<int>(cols);
  }
  return image;
}

LoadedConstraints Constraints::load(const SolveOptions& options) {
  if (precision_.complex() && (options.lower || options.upper || !options.cones.empty())) {
    refuse(
        "bounds and cones need a real x, and this problem is complex: l1 and damping work with it, and the "
        "option real makes x real");
  }
  LoadedConstraints loaded;
  if (options.lower || options.upper) load_bounds(options, loaded);
  if (!options.cones.empty()) load_cones(options.cones, loaded);
  if (const std::optional<TypedArray>& factors = options.l1_factors.array())
    load_l1_factors(*factors, loaded);
  if (options.tv > 0) loaded.image = image_shape(options.shape, engine_.matrix().facts().cols);
  return loaded;
}

void Constraints::load_l1_factors(const TypedArray& factors, LoadedConstraints& loaded) {
  l1_factors_.on_host.read_sizes(engine_, precision_, factors, "the array of l1 factors");
  fill(l1_factors_.held, factors.data, l1_factors_.on_host.bytes().size(), engine_.context().allocator());
  loaded.arrays.l1_factors = l1_factors_.held.data();
  double least = infinity;
  for (std::int64_t j = 0; std::cmp_less(j, factors.size); ++j) {
    if (const double factor = l1_factors_.on_host[j]; factor > 0) least = std::min(least, factor);
  }
  if (least < infinity) loaded.least_l1_factor = least;
}

void Constraints::load_bounds(const SolveOptions& options, LoadedConstraints& loaded) {
  loaded.bounded = true;
  loaded.lower = options.lower.value().value_or(-infinity);
  loaded.upper = options.upper.value().value_or(infinity);
  if (precision_.single()) {
    constexpr float far = std::numeric_limits<float>::infinity();
    const double lower = narrowed(loaded.lower, far);
    const double upper = narrowed(loaded.upper, -far);
    if (lower == infinity || upper == -infinity)
      refuse("a bound leaves x beyond the range of float32: use double precision");
    loaded.lower = std::min(lower, upper);  // They cross if no float lies between them.
    loaded.upper = upper;
  }
  const auto load_array = [&](const Bound& bound, const char* name, BoundArray& into) -> const void* {
    if (!bound.array()) return nullptr;
    into.on_host.read(engine_, precision_, *bound.array(), name, false);
    fill(into.held, bound.array()->data, into.on_host.bytes().size(), engine_.context().allocator());
    return into.held.data();
  };
  loaded.arrays.lower = load_array(options.lower, "the array of lower bounds", lower_);
  loaded.arrays.upper = load_array(options.upper, "the array of upper bounds", upper_);
  if (!options.lower.array() && !options.upper.array()) return;
  for (std::int64_t j = 0; j < engine_.matrix().facts().cols; ++j) {
    const double lower = options.lower.array() ? lower_.on_host[j] : loaded.lower;
    const double upper = options.upper.array() ? upper_.on_host[j] : loaded.upper;
    if (!leave_room(lower, upper))
      refuse("the bounds on x[{}] are {} and {}, which no number lies within", j, lower, upper);
  }
}

void Constraints::load_cones(std::span<const std::int64_t> sizes, LoadedConstraints& loaded) {
  if (!std::equal(sizes.begin(), sizes.end(), cone_sizes_.begin(), cone_sizes_.end())) {
    const cones::Partition cones(sizes);
    const std::int64_t cols = engine_.matrix().facts().cols;
    if (cones.length() != cols)
      refuse("the cones' sizes add up to {}, but the matrix has {} columns", cones.length(), cols);
    cone_sizes_.clear();
    const std::vector<ConePiece> pieces = cut_into_pieces(cones);
    pieces_ = engine_.context().allocator().upload(pieces);
    engine_.context().allocator().wait();
    long_piece_count_ = std::count_if(pieces.begin(), pieces.end(),
                                      [](const ConePiece& piece) { return piece.piece_count > 0; });
    cones_revision_ = next_revision();
    cone_sizes_.assign(sizes.begin(), sizes.end());
  }
  loaded.arrays.pieces = pieces_.data();
  loaded.arrays.piece_count = pieces_.size();
  loaded.arrays.long_piece_count = long_piece_count_;
  loaded.cones_revision = cones_revision_;
}

}  // namespace warpsolve::detail
