// The bounds, cones, grid and l1 factors on x, checked and held in the context.
#pragma once

#include <vector>
#include <warpsolve/options.hpp>

#include "solver/driver/user_reals.hpp"

namespace warpsolve::detail {

struct LoadedConstraints {
  TermArrays<void> arrays{};
  bool bounded = false;
  double lower = -infinity;  ///< In the user's units.
  double upper = infinity;
  std::uint64_t cones_revision = 0;
  double least_l1_factor = 1;  ///< That is not zero.
  ImageShape image{};          ///< Of total variation.
};

/// Refuses a shape that does not have so many elements.
ImageShape image_shape(std::span<const std::int64_t> shape, std::int64_t cols);

class Constraints {
 public:
  Constraints(Engine& engine, Precision precision) : engine_(engine), precision_(precision) {}

  LoadedConstraints load(const SolveOptions& options);

 private:
  struct BoundArray {
    UserReals on_host;
    Buffer<std::byte> held;
  };

  void load_bounds(const SolveOptions& options, LoadedConstraints& loaded);
  void load_l1_factors(const TypedArray& factors, LoadedConstraints& loaded);
  void load_cones(std::span<const std::int64_t> sizes, LoadedConstraints& loaded);

  Engine& engine_;
  Precision precision_;
  BoundArray lower_;
  BoundArray upper_;
  BoundArray l1_factors_;
  std::vector<std::int64_t> cone_sizes_;
  Buffer<ConePiece> pieces_;
  std::int64_t long_piece_count_ = 0;
  std::uint64_t cones_revision_ = 0;
};

}  // namespace warpsolve::detail
