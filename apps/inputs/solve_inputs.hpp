// The vectors of a solve, checked against the matrix. Headers settle the scalar type and most mistakes, so
// all of those are read before any long body.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <warpsolve/options.hpp>

#include "apps/inputs/settings.hpp"
#include "apps/report/report.hpp"
#include "io/file_reader.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::inputs {

/// Bounds are opened as Role::bounds.
struct VectorFiles {
  std::optional<detail::FileReader> rhs{};
  std::optional<detail::FileReader> start{};
  std::optional<detail::FileReader> weights{};
  std::optional<detail::FileReader> lower{};
  std::optional<detail::FileReader> upper{};
  std::optional<detail::FileReader> cones{};
  std::optional<detail::FileReader> near_null{};
  std::optional<detail::FileReader> prior{};
  std::optional<detail::FileReader> subsets{};
};

/// What the files hold. An array without a file is empty.
template <Scalar T>
struct Vectors {
  std::vector<T> b{};
  std::vector<T> start{};  ///< As many columns as b.
  std::vector<detail::RealOf<T>> weights{};
  std::vector<detail::RealOf<T>> lower{};
  std::vector<detail::RealOf<T>> upper{};
  std::vector<std::int64_t> cones{};
  std::vector<T> near_null{};
  std::vector<T> prior{};
  std::vector<std::int64_t> subsets{};
};

/// Refuses a `shape` that does not have an element for each of the matrix's columns.
void check_grid(const SolveOptions& options, const std::string& matrix_name, std::int64_t cols);

class SolveInputs {
 public:
  /// Refuses files that do not fit the matrix, each other or the options.
  SolveInputs(std::string matrix_name, detail::FileHeader matrix, VectorFiles files,
              const SolveOptions& options);

  [[nodiscard]] ScalarType scalar(const Settings& settings) const;
  /// How many right-hand sides there are.
  [[nodiscard]] std::size_t count() const { return count_; }
  /// How many columns x has.
  [[nodiscard]] std::size_t solution_count() const { return solution_count_; }
  /// Whether each right-hand side has its own.
  [[nodiscard]] bool has_own_weights() const;
  [[nodiscard]] bool has_own_priors() const;
  /// Those of A, b and x0 that are not of the problem's type.
  [[nodiscard]] std::vector<report::Conversion> conversions(ScalarType scalar) const;
  /// What is legal, but looks like a mistake.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Call it once, after reading the matrix, whose entries vouch for the vectors' length. `options` gets
  /// views of the arrays.
  template <Scalar T>
  void read(Vectors<T>& vectors, SolveOptions& options, int threads);

 private:
  enum class Side : bool { rows, columns };

  [[nodiscard]] bool is_complex() const;
  [[nodiscard]] std::int64_t length_of(Side side) const;
  void check_rhs();
  /// A vector, or one for each right-hand side.
  void check_one_or_each(const detail::FileReader& file, Side side) const;
  void check_like_x(const std::optional<detail::FileReader>& file, const char* what) const;
  void check_lists(const SolveOptions& options) const;
  void check_near_null() const;
  void check_vector(const std::optional<detail::FileReader>& file, Side side) const;
  void check_suits(const SolveOptions& options) const;
  [[noreturn]] void refuse_shape(const detail::FileReader& file, Side side,
                                 const std::string& alternative = "") const;

  std::string matrix_name_;
  detail::FileHeader matrix_;
  VectorFiles files_;
  std::vector<std::int64_t> cone_sizes_;
  std::vector<std::int64_t> grid_;
  std::size_t count_ = 1;
  std::size_t solution_count_ = 1;
};

}  // namespace warpsolve::inputs
