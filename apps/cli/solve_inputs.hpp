// The input files of `solve`. Their headers settle the scalar type and most mistakes, so all of those are
// read before any body.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/options.hpp>

#include "apps/cli/command.hpp"
#include "apps/report/report.hpp"
#include "io/file_reader.hpp"
#include "kernels/core/arithmetic.hpp"

namespace warpsolve::cli {

/// All but the matrix may be empty.
struct InputPaths {
  std::string matrix{};
  std::string rhs{};
  std::string start{};
  std::string weights{};
  std::string lower{};
  std::string upper{};
  std::string cones{};
};

/// What the files hold. An array without a file is empty.
template <Scalar T>
struct Operands {
  CsrMatrix<T> a{};
  std::vector<T> b{};
  std::vector<T> start{};  ///< As many columns as b.
  std::vector<detail::RealOf<T>> weights{};
  std::vector<detail::RealOf<T>> lower{};
  std::vector<detail::RealOf<T>> upper{};
  std::vector<std::int64_t> cones{};
};

/// Refuses options that contradict each other or the files' presence. Opens nothing.
void check_combination(const InputPaths& paths, SolveOptions options);

class Inputs {
 public:
  /// Refuses files that do not fit each other or the options.
  Inputs(const InputPaths& paths, const SolveOptions& options);

  [[nodiscard]] ScalarType scalar(const Settings& settings) const;
  /// How many right-hand sides there are.
  [[nodiscard]] std::size_t count() const { return count_; }
  /// Those of A, b and x0 that are not of the problem's type.
  [[nodiscard]] std::vector<report::Conversion> conversions(ScalarType scalar) const;
  /// What is legal, but looks like a mistake.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Call it once. `options` gets views of the operands' arrays.
  template <Scalar T>
  void read(Operands<T>& operands, SolveOptions& options, int threads);

 private:
  [[nodiscard]] bool is_complex() const;
  void open_rhs(const std::string& path);
  void open_start(const std::string& path);
  void check_suits(const SolveOptions& options) const;

  detail::FileReader matrix_;
  std::optional<detail::FileReader> rhs_;
  std::optional<detail::FileReader> start_;
  std::optional<detail::FileReader> weights_;
  std::optional<detail::FileReader> lower_;
  std::optional<detail::FileReader> upper_;
  std::optional<detail::FileReader> cones_;
  std::size_t count_ = 1;
};

}  // namespace warpsolve::cli
