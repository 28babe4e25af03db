#include <memory>
#include <warpsolve/assembly.hpp>

#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/paths.hpp"
#include "io/file_reader.hpp"
#include "io/file_writer.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

using detail::FileKind;
using detail::Format;
using detail::refuse;

struct Request {
  std::string input;
  std::string output;
  std::optional<Format> layout;
  std::optional<bool> fortran_order;
  bool compress = false;
  std::optional<double> threshold;
  Settings settings;
};

/// Returns the output's kind.
FileKind check_usage(const Request& request) {
  check_no_clobber({{"OUT", request.output}}, {{"IN", request.input}});
  const FileKind kind = detail::check_vector_output(request.output);
  if (kind != FileKind::npz && request.layout) refuse("--layout is for a .npz output");
  if (kind != FileKind::npz && request.compress)
    refuse("--compress is for a .npz output; add .gz to another's name");
  if (kind != FileKind::npy && request.fortran_order) refuse("--order is for a .npy output");
  return kind;
}

/// Zeroes the small elements.
template <class T>
std::string thin(std::vector<T>& values, const detail::FileHeader& header, const Request& request) {
  std::vector<std::uint8_t> small(values.size());
  HostAssembler assembler({.threads = request.settings.solver.threads});
  const std::int64_t kept =
      assembler.from_dense(header.cols, header.rows, values, *request.threshold, small).nnz();
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (small[k] != 0) values[k] = 0;
  }
  return fmt::format(", {} of {} entries kept", kept, values.size());
}

template <class T>
std::string thin(CsrMatrix<T>& matrix, const Request& request) {
  const std::int64_t given = matrix.nnz();
  matrix = HostAssembler({.threads = request.settings.solver.threads}).drop_below(matrix, *request.threshold);
  return fmt::format(", {} of {} entries kept", matrix.nnz(), given);
}

/// Returns what was converted, in words.
template <class T>
std::string convert(detail::FileReader& file, FileKind output_kind, const Request& request) {
  const detail::FileHeader& header = file.header();
  const detail::WriteOptions options{.threads = request.settings.solver.threads,
                                     .layout = request.layout.value_or(Format::csr),
                                     .compress = request.compress,
                                     .fortran_order = request.fortran_order.value_or(false),
                                     .non_finite = detail::NonFinite::written};
  const std::string shape = fmt::format("{} x {}", header.rows, header.cols);
  if ((header.format == Format::array && !request.threshold) || output_kind == FileKind::table) {
    std::vector<T> values = file.read_columns<T>(options.threads);
    const std::string entries = request.threshold ? thin(values, header, request) : "";
    detail::write_dense<T>(request.output, {header.rows, header.cols, values}, options);
    return shape + entries;
  }
  CsrMatrix<T> matrix = file.read_matrix<T>(options.threads);
  const std::string entries =
      request.threshold ? thin(matrix, request) : fmt::format(", {} entries", matrix.nnz());
  detail::write_sparse(request.output, matrix, options);
  return shape + entries;
}

Exit run(const Request& request) {
  const FileKind output_kind = check_usage(request);
  // It may be a file of bounds, but a threshold takes finite values only.
  detail::FileReader file(request.input, request.threshold ? detail::Role::vectors : detail::Role::bounds);
  if (file.header().kind == FileKind::table && file.header().cols == 3 && output_kind != FileKind::table) {
    print_message("warning",
                  "the three columns are converted as they stand. A list of rows, columns and values "
                  "needs a Matrix Market header");
  }
  const ScalarType scalar = request.settings.scalar_for({&file.header()});
  const std::string what =
      with_scalar(scalar, [&]<class T>(T) { return convert<T>(file, output_kind, request); });
  for (const std::string& warning : file.warnings()) print_message("warning", warning);
  (goes_to_standard_output(request.output) ? print_aside
                                           : print_result)(fmt::format("{}, {}\n", what, to_string(scalar)));
  return Exit::answer;
}

}  // namespace

Command convert_command() {
  const auto request = std::make_shared<Request>();
  const auto set_layout = [request](const std::string& text) {
    for (const Format layout : {Format::csr, Format::csc, Format::coo}) {
      if (text == to_string(layout)) request->layout = layout;
    }
    if (!request->layout) refuse("'{}' is not csr, csc or coo", text);
  };
  const auto set_order = [request](const std::string& text) {
    if (text != "C" && text != "F") refuse("'{}' is neither 'C' nor 'F'", text);
    request->fortran_order = text == "F";
  };
  const auto set_threshold = [request](const std::string& text) {
    request->threshold = detail::parse_number(text);
    if (*request->threshold < 0) refuse("'{}' is negative; the threshold is a magnitude", text);
  };
  return {"convert",
          "Write a matrix or vector in another format",
          "OUT's name gives its format: .mtx (Matrix Market), .npz (SciPy, sparse), .npy (NumPy, dense), or\n"
          ".txt and .csv (plain columns). All but .npz may add .gz.\n\n"
          "Examples:\n"
          "  warpsolve convert A.mtx.gz A.npz --precision single\n"
          "  warpsolve convert measured.npy A.npz --drop-below 1e-4\n"
          "  warpsolve convert x.npy x.csv",
          {file_argument("IN", "A file in any of these formats", request->input, true),
           file_argument("OUT", "The file to write", request->output, true),
           {"--drop-below", "T", "Keep only the entries whose magnitude is T or more", set_threshold},
           {"--layout", "csr|csc|coo", "Of a .npz output (csr)", set_layout},
           switch_argument("--compress", "Compress a .npz output", request->compress),
           {"--order", "C|F", "Of a .npy output: row after row, or column after column (C)", set_order},
           setup_argument("precision", request->settings),
           setup_argument("threads", request->settings)},
          [request] { return run(*request); }};
}

}  // namespace warpsolve::cli
