// What is known of the x for which W^(1/2) A x vanishes in the working precision. Empty columns are left out,
// since the scales list them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solver/driver/probes.hpp"

namespace warpsolve::detail {

struct NullSpace {
  /// Each vector costs a solve to find, so a larger space is left to a method that never strays into it.
  static constexpr std::size_t most_vectors = 8;
  enum class Extent : std::uint8_t { unknown, whole, too_large };

  std::uint64_t weights_revision = 0;
  Extent extent = Extent::unknown;
  std::vector<Probes::Vector> basis{};  ///< Orthonormal.
  double error = 0;                     ///< Of its worst vector.
  bool tried_constant = false;
  bool tried_pieces = false;
  std::optional<inverse::Nullity> shown{};  ///< By the entries.
  /// The projection on further null vectors, which share no unknown. The basis is orthogonal to them.
  std::shared_ptr<Operator> pieces{};
  std::int64_t piece_count = 0;
  /// The basis that those replaced. A solve that is under way may still have its addresses.
  std::vector<Probes::Vector> superseded{};
  /// Of the rest of the matrix, from below, with those sides scaled.
  double condition = 0;
  Sides sides = Sides::none;
  bool has_met_spectrum = false;   ///< A probe has met all of it, so that figure is near.
  std::int64_t failed_budget = 0;  ///< Iterations that were too few for a probe.

  [[nodiscard]] std::int64_t dimension() const { return std::ssize(basis) + piece_count; }
  [[nodiscard]] std::array<const void*, most_vectors> addresses() const {
    std::array<const void*, most_vectors> all{};
    for (std::size_t k = 0; k < basis.size(); ++k) all.at(k) = basis[k].at.data;
    return all;
  }

  /// The part of a vector that lies in it.
  struct Part {
    std::array<Complex<double>, most_vectors> coefficients{};
    std::optional<Probes::Vector> along_pieces{};
    double norm = 0;
  };
  [[nodiscard]] Part part_of(VectorAt vector, Probes& probes) const {
    Part part;
    if (pieces) part.norm = probes.norm(part.along_pieces.emplace(probes.product(*pieces, vector)).at);
    for (std::size_t k = 0; k < basis.size(); ++k) {
      const Complex<double> dot = probes.compare(basis[k].at, 1, vector.data, 1).dot;
      part.coefficients.at(k) = dot;
      part.norm = std::hypot(part.norm, dot.re, dot.im);
    }
    return part;
  }
  void subtract(const Part& part, VectorAt from, Passes& passes) const {
    if (part.along_pieces) passes.add_multiple(from, 1, {-1, 0}, part.along_pieces->at.data, nullptr);
    for (std::size_t k = 0; k < basis.size(); ++k)
      passes.add_multiple(from, 1, -1.0 * part.coefficients.at(k), basis[k].at.data, nullptr);
  }
};

}  // namespace warpsolve::detail
