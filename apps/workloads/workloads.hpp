// Synthetic matrices for benchmarks and `warpsolve generate`. Each entry is a function of its place, so a
// matrix is the same for any number of threads. Values are made in float; real types drop the imaginary part.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/scalar.hpp>

namespace warpsolve::workloads {

/// Each entry is present with probability `density`.
struct Bernoulli {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  double density = 0;
};

/// Each row has one entry, at a random place, in each of `per_row` equal runs of columns.
struct Strata {
  static constexpr std::int64_t power_law = 0;  ///< As `per_row`: rows of 3 to 100,000 entries.

  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t per_row = power_law;
};

/// Each point of a grid coupled to its nearest neighbours, with varying coefficients.
struct Stencil {
  std::int64_t nx = 1;
  std::int64_t ny = 1;
  std::int64_t nz = 1;
};

/// MRI gridding: samples along spokes, each interpolated from 6 x 6 points of a square grid.
struct Radial {
  std::int64_t grid = 0;
  std::int64_t spokes = 0;
  std::int64_t samples = 0;
};

/// Parallel-beam tomography of a square image, with `side` rays at each angle.
struct Tomography {
  std::int64_t side = 0;
  std::int64_t angles = 0;
};

/// Square, like an unstructured mesh after bandwidth reduction: the diagonal, and about `neighbours` entries
/// a row at random within `reach` of it.
struct Banded {
  std::int64_t rows = 0;
  std::int64_t reach = 0;
  std::int64_t neighbours = 0;
};

using Family = std::variant<Bernoulli, Strata, Stencil, Radial, Tomography, Banded>;

enum class Order : std::uint8_t { given, rows_by_column, rows_shuffled, shuffled };

/// Changes to a family's matrix, whose values are then drawn afresh.
struct Traits {
  Order order = Order::given;
  int full_columns = 0;     ///< Added, like an intercept.
  int dummy_columns = 0;    ///< Added, with each row in one of them.
  int penalty_entries = 0;  ///< In each row of a block stacked below: 1 for an identity, 2 for differences.
  int distinct_values = 0;  ///< 0 stands for any number.
  bool real = false;        ///< Even in a complex type.
  bool symmetric = false;   ///< Wherever the pattern is, before any shuffle.
};

struct Workload {
  std::string name;
  ScalarType scalar = ScalarType::complex64;  ///< The type in which it is benchmarked.
  Family family;
  std::optional<Traits> traits{};
};

inline constexpr std::int64_t max_entries = std::int64_t{1} << 33;

struct Shape {
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  double expected_entries = 0;  ///< An estimate.
};

/// Builds nothing. Throws Error if a parameter is out of range or the matrix would exceed a limit.
Shape shape_of(const Family& family);

/// The eight workloads that the layouts were tuned on. `scale` multiplies the entries roughly, and keeps each
/// matrix's kind. Throws Error if it is not positive or takes a matrix past a limit.
std::vector<Workload> standard_set(double scale = 1);
/// Other sizes, densities, geometries and scalar types, to show whether the gains carry over.
std::vector<Workload> second_set(double scale = 1);
/// Any family, scalar and traits, with about 10^4 to 10^8 entries. Its name is mixed-SEED.
Workload mixture(std::uint32_t seed);
/// Looks in both sets, and takes a mixture's name. Throws Error, listing the names, if there is no such
/// workload.
Workload find(std::string_view name, double scale = 1);
/// Each name is a workload's, `standard` or `second` for a whole set, or mixed-FIRST-LAST for those seeds.
std::vector<Workload> find_all(const std::vector<std::string>& names, double scale = 1);

/// Rows are sorted. T need not be the workload's own scalar. `threads` 0 means one for each core.
template <Scalar T>
CsrMatrix<T> build(const Workload& workload, int threads = 0);

/// Each part uniform on [-1/2, 1/2).
template <Scalar T>
std::vector<T> right_hand_side(std::int64_t rows);

}  // namespace warpsolve::workloads
