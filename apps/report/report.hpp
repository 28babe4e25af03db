// What the programs tell their users, as one line of JSON or as readable text. Each ends in a newline.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include <warpsolve/barrier_value.hpp>
#include <warpsolve/devices.hpp>
#include <warpsolve/summary.hpp>
#include <warpsolve/verify.hpp>

#include "io/file_header.hpp"

namespace warpsolve::report {

struct SolveReport {
  Summary summary{};
  bool rhs_was_given = true;            ///< Otherwise b = A * 1.
  std::vector<std::string> promoted{};  ///< The real operands of a complex problem.
  double read_seconds = 0;
  std::optional<Verification> verification{};

  [[nodiscard]] bool failed_verification() const { return verification && !verification->passed(); }
  [[nodiscard]] bool succeeded() const { return summary.has_answer() && !failed_verification(); }
};

struct RowLengths {
  std::int64_t min = 0;
  std::int64_t median = 0;
  std::int64_t max = 0;
  double mean = 0;
  std::int64_t empty = 0;  ///< How many rows have no entry.
};

struct MatrixReport {
  detail::FileHeader header{};
  Setup setup{};
  double frobenius_norm = 0;
  RowLengths row_lengths{};
};

struct BarrierReport {
  std::int64_t cones = 0;
  std::int64_t length = 0;
  ScalarType scalar{};
  std::string convention{};
  Backend backend{};
  std::string device{};
  BarrierValue barrier{};
  double margin = 0;
  std::optional<double> max_step{};
};

template <Scalar T>
MatrixReport describe_matrix(const detail::FileHeader& header, const CsrMatrix<T>& matrix,
                             const Setup& setup);

/// A number that is not finite becomes null.
std::string to_json(const SolveReport& report);
std::string to_json(const MatrixReport& report);
std::string to_json(const BarrierReport& report);
std::string to_json(const Devices& devices);

/// Leaves out the warnings, which belong on another stream.
std::string to_text(const SolveReport& report);
std::string to_text(const MatrixReport& report);
std::string to_text(const BarrierReport& report);
std::string to_text(const Devices& devices);

/// The back ends that can run here.
std::vector<std::string> usable_backends(const Devices& devices);

/// CSV with a header row, replaced whole or not at all.
void write_history(const std::filesystem::path& path, std::span<const Progress> history);

}  // namespace warpsolve::report
