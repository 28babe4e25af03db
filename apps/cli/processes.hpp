// The processes that run `solve`: one, or the ranks of warpsolve-mpi.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <variant>
#include <warpsolve/solver.hpp>

#include "io/file_reader.hpp"
#include "kernels/core/ranks.hpp"

namespace warpsolve::cli {

struct OwnRows {
  std::variant<CsrMatrix<float>, CsrMatrix<double>, CsrMatrix<std::complex<float>>,
               CsrMatrix<std::complex<double>>>
      matrix;
  std::int64_t first = 0;
};

/// Its members are collective, and so is every call on the solver. A process that may have failed since the
/// last such call must pass ranks().check() before the next.
class Processes {
 public:
  virtual ~Processes() = default;

  virtual detail::Ranks& ranks() = 0;
  /// `file` has been opened from `path`.
  virtual OwnRows read(ScalarType scalar, detail::FileReader& file, const std::string& path, int threads) = 0;
  virtual detail::UntypedSolver prepare(ScalarType scalar, const detail::CsrArrays& rows,
                                        const SolverOptions& options) = 0;
};

}  // namespace warpsolve::cli
