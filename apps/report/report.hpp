// What the programs tell their users, as one line of JSON or as readable text. Each ends in a newline.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>
#include <warpsolve/barrier_value.hpp>
#include <warpsolve/devices.hpp>
#include <warpsolve/summary.hpp>
#include <warpsolve/verify.hpp>

#include "io/file_header.hpp"

namespace warpsolve::report {

/// What the options made of the problem, without their arrays.
struct Terms {
  /// Absent, one number, or the name of an origin: "sirt", "rows", or "given" for an array.
  using Origin = std::variant<std::monostate, double, std::string>;

  double damp = 0;  ///< As given: each summary has the one that was used.
  DampingRule damp_rule = DampingRule::given;
  std::vector<double> dampings{};
  bool prior = false;
  double l1 = 0;
  Origin weights{};
  Origin lower{};
  Origin upper{};
  std::size_t cones = 0;
  std::optional<double> noise{};
  std::vector<double> noises{};
  std::vector<std::int64_t> shape{};
  double tv = 0;
  double smooth = 0;
  bool real = false;

  [[nodiscard]] bool is_damped() const {
    return damp > 0 || damp_rule != DampingRule::given || !dampings.empty();
  }
  /// What the normal residual's norm is of, in a word or two.
  [[nodiscard]] const char* gradient_name() const;
};

Terms terms_of(const SolveOptions& options);

/// The parts of the objective's value.
struct Objective {
  double misfit = 0;
  double damping = 0;
  double l1 = 0;
  double smooth = 0;
  double tv = 0;

  using Part = std::pair<const char*, double Objective::*>;
  static constexpr std::array parts{Part{"misfit", &Objective::misfit}, Part{"damping", &Objective::damping},
                                    Part{"l1", &Objective::l1}, Part{"smooth", &Objective::smooth},
                                    Part{"tv", &Objective::tv}};

  [[nodiscard]] double total() const { return misfit + damping + l1 + smooth + tv; }
  Objective& operator+=(const Objective& other);
};

/// The result for one right-hand side.
struct ColumnReport {
  Summary summary{};
  Objective objective{};
  std::optional<Verification> verification{};

  [[nodiscard]] bool failed_verification() const { return verification && !verification->passed(); }
  [[nodiscard]] bool succeeded() const { return summary.has_answer() && !failed_verification(); }
};

/// `x` is that column of the solution. A prior is on the host, and of x's type.
template <Scalar T>
ColumnReport describe_column(Summary summary, std::span<const T> x, std::size_t column,
                             const SolveOptions& options);

/// An operand whose file is not of the problem's scalar type.
struct Conversion {
  std::string operand;
  std::string from;
  bool promoted;  ///< From real to complex, or from single to double.
  bool rounded;   ///< From a wider binary type to single.
};

/// How the service ran a request.
struct Scheduling {
  std::size_t batch = 1;  ///< The requests that ran as one solve.
  double queue_seconds = 0;
};

struct SolveReport {
  std::vector<ColumnReport> columns{};  ///< One or more. Reports count them from 1, as files do.
  Terms terms{};
  bool rhs_was_given = true;  ///< Otherwise b = A * 1.
  std::vector<Conversion> conversions{};
  std::vector<std::string> warnings{};  ///< About no column in particular.
  double read_seconds = 0;
  double solve_seconds = 0;
  std::optional<Scheduling> scheduling{};

  /// The first of those with the worst status.
  [[nodiscard]] const ColumnReport& worst_column() const;
  /// The indices, in order, of up to `most` columns. Those without an answer are chosen first.
  [[nodiscard]] std::vector<std::size_t> notable_columns(std::size_t most) const;
  /// All columns as one result, with every warning: see docs/command-line.md. It has no history, and its
  /// damping is a NaN if theirs differ.
  [[nodiscard]] ColumnReport overall() const;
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

/// In ASCII. A number that is not finite becomes null.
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
void write_history(const std::filesystem::path& path, std::span<const ColumnReport> columns);

}  // namespace warpsolve::report
