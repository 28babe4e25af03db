// The weights of the rows, checked, scaled and held in the context. Unchanged ones cost no transfer, and keep
// their revision.
#pragma once

#include "solver/driver/user_reals.hpp"

namespace warpsolve::detail {

struct LoadedWeights {
  const void* array = nullptr;
  int exponent = 0;  ///< The user's are these times 4 to this power.
  std::uint64_t revision = 0;
};

/// For a derived matrix, from RowWeights::values().
inline Weights derived_weights(const std::vector<double>& values) {
  return Weights(TypedArray{{values.data(), values.size(), Memory::host}, ScalarType::float64, true});
}

class RowWeights {
 public:
  RowWeights(Engine& engine, Precision precision, int matrix_exponent)
      : engine_(engine), precision_(precision), matrix_exponent_(matrix_exponent) {}

  LoadedWeights load(const Weights& weights);
  /// In the user's units. None gives ones.
  std::vector<double> values(const Weights& weights);

 private:
  enum class Held : std::uint8_t { none, given, sirt, row_norms };

  void load_from_rows(Held kind);
  void load_given(const TypedArray& array);
  void upload(std::vector<double> weights, int exponent);

  Engine& engine_;
  Precision precision_;
  int matrix_exponent_;
  Held held_ = Held::none;
  UserReals given_;
  UserReals incoming_;
  Buffer<std::byte> array_;
  LoadedWeights loaded_;
};

}  // namespace warpsolve::detail
