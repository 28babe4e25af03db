#include "kernels/cpu/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/core/canonical.hpp"
#include "kernels/core/packing.hpp"
#include "kernels/cpu/formats.hpp"
#include "kernels/cpu/planner.hpp"
#include "kernels/cpu/spacing.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <class T>
double largest_entry(const Canonical<T>& matrix, ThreadPool& pool) {
  std::vector<double> parts(pool.threads());
  pool.run(pool.threads(), [&](int part) {
    RealOf<T> largest = 0;
    const std::int64_t end = matrix.nnz() * (part + 1) / pool.threads();
    for (std::int64_t k = matrix.nnz() * part / pool.threads(); k < end; ++k) {
      const auto value = matrix.values[k];
      largest = std::max(largest, std::max(std::abs(std::real(value)), std::abs(std::imag(value))));
    }
    parts[part] = largest;
  });
  return *std::max_element(parts.begin(), parts.end());
}

template <class T>
std::vector<std::array<std::int32_t, 2>> explicit_zeros(const Canonical<T>& matrix, ThreadPool& pool) {
  const std::vector<std::int64_t> bounds = split_rows(matrix.offsets, pool.threads());
  std::vector<std::vector<std::array<std::int32_t, 2>>> parts(pool.threads());
  pool.run(pool.threads(), [&](int part) {
    for (std::int64_t row = bounds[part]; row < bounds[part + 1]; ++row) {
      for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
        if (matrix.values[k] == PublicOf<T>{})
          parts[part].push_back({static_cast<std::int32_t>(row), matrix.columns[k]});
      }
    }
  });
  for (const auto& part : std::span(parts).subspan(1))
    parts[0].insert(parts[0].end(), part.begin(), part.end());
  return std::move(parts[0]);
}

template <class T>
std::unique_ptr<Layout<T>> build(const Canonical<T>& matrix, bool real, const Statistics& statistics,
                                 const Plan& plan, Simd simd, ThreadPool& pool) {
  const auto one_pass = [&](std::unique_ptr<RowBlocks<T>> storage) {
    return make_one_pass(std::move(storage), matrix.cols, plan.tasks, simd);
  };
  switch (plan.format) {
    case Format::dense:
      return one_pass(make_dense<T>(matrix, real, simd, pool));
    case Format::diagonals:
      return one_pass(make_diagonals<T>(matrix, real, *statistics.diagonals, simd, pool));
    case Format::rows:
      return one_pass(make_runs<T>(matrix, real, 1, plan.short_indices, simd, pool));
    case Format::pairs:
      return one_pass(make_runs<T>(matrix, real, 2, plan.short_indices, simd, pool));
    case Format::tiles:
      break;
  }
  return make_tiles<T>(matrix, real, plan.tasks, simd, pool);
}

}  // namespace

std::vector<std::string> layout_names() { return {format_names.begin(), format_names.end()}; }

template <class T>
std::unique_ptr<Layout<T>> make_layout(const CsrArrays& arrays, const Settings& settings, Context& context,
                                       OperatorFacts& facts) {
  ThreadPool& pool = context.pool();
  Canonical<T> matrix = canonical_copy<PublicOf<T>>(arrays, pool);
  const Statistics statistics = measure({matrix.cols, matrix.offsets, matrix.columns}, sizeof(T), pool);
  const Plan plan = choose_plan(statistics, pool.threads(), settings.forced_layout, settings.use.vectors);
  auto zeros = explicit_zeros<T>(matrix, pool);
  if (plan.spaced) matrix.cols = space_columns(matrix.columns, matrix.cols, sizeof(T), pool);
  const bool real =
      is_complex<T> && std::ranges::all_of(matrix.values, [](auto value) { return std::imag(value) == 0; });
  auto layout = build<T>(matrix, real, statistics, plan, context.simd(), pool);
  if (plan.spaced) layout = make_spaced(std::move(layout), statistics.cols);
  layout->zeros = std::move(zeros);
  layout->shared = plan.shared || settings.always_share;
  const int threads = std::min(plan.tasks, pool.threads());
  facts = {.rows = matrix.rows,
           .cols = statistics.cols,
           .nnz = matrix.nnz(),
           .largest_entry = largest_entry<T>(matrix, pool),
           .plan = fmt::format("{}{} ({}, {} thread{})", plan.description,
                               description_of(real ? Packing::real : Packing::whole),
                               to_string(context.simd()), threads, threads == 1 ? "" : "s"),
           .matrix_bytes = layout->bytes(),
           .seconds_per_sweep = plan.seconds + 1e-9 * static_cast<double>(100 + matrix.rows + matrix.cols)};
  return layout;
}

#define WARPSOLVE_INSTANTIATE(T)                                                               \
  template std::unique_ptr<Layout<T>> make_layout(const CsrArrays&, const Settings&, Context&, \
                                                  OperatorFacts&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
