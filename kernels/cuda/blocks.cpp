#include "kernels/cuda/blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "kernels/core/canonical.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// The caller's array where the host can read it.
class HostBytes {
 public:
  HostBytes(const void* data, std::size_t bytes, Memory where, const Allocator& memory) : data_(data) {
    if (where == Memory::host) return;
    copy_ = memory.download(static_cast<const char*>(data), static_cast<std::int64_t>(bytes));
    data_ = copy_.data();
  }
  [[nodiscard]] const void* data() const { return data_; }

 private:
  const void* data_;
  std::vector<char> copy_;
};

template <class T>
CsrMatrix<PublicOf<T>> canonical_on_host(CsrArrays arrays, int threads, const Allocator& memory) {
  const HostBytes offsets(arrays.offsets.data, arrays.offsets.size * arrays.offsets.width, arrays.memory,
                          memory);
  const HostBytes columns(arrays.columns.data, arrays.nnz * arrays.columns.width, arrays.memory, memory);
  const HostBytes values(arrays.values, arrays.nnz * (arrays.real_values ? sizeof(RealOf<T>) : sizeof(T)),
                         arrays.memory, memory);
  arrays.offsets.data = offsets.data();
  arrays.columns.data = columns.data();
  arrays.values = values.data();
  ThreadPool pool(threads);
  return canonical_copy<PublicOf<T>>(arrays, pool);
}

/// Runs of about equal entries. Empty if a row is too long to be free of repeats.
std::vector<RowRange> cut_into_blocks(CsrArrays arrays, std::int64_t block_entries, const Allocator& memory) {
  const auto nnz = static_cast<std::int64_t>(arrays.nnz);
  if (nnz <= block_entries) return {{0, arrays.rows, 0, nnz}};
  const HostBytes bytes(arrays.offsets.data, arrays.offsets.size * arrays.offsets.width, arrays.memory,
                        memory);
  arrays.offsets.data = bytes.data();
  const std::vector<std::int64_t> offsets = checked_offsets(arrays);
  const std::int64_t share = ceil_div(nnz, ceil_div(nnz, block_entries));
  std::vector<RowRange> ranges;
  for (std::int64_t first = 0; first < arrays.rows; first = ranges.back().last_row) {
    const auto enough =
        std::lower_bound(offsets.begin() + first + 1, offsets.end() - 1, offsets[first] + share);
    std::int64_t last = std::upper_bound(enough, offsets.end(), *enough) - 1 - offsets.begin();
    if (offsets[last] - offsets[first] > max_dimension) last = enough - 1 - offsets.begin();
    if (last == first) return {};
    ranges.push_back({first, last, offsets[first], offsets[last]});
  }
  return ranges;
}

[[noreturn]] void refuse_other_pattern() {
  refuse("the new matrix has another pattern, which does not fit the plan; make a new Solver for it");
}

template <class T>
class Builder {
 public:
  /// With `earlier` blocks, it repeats their choices.
  Builder(const BlockSettings& settings, Allocator& memory, std::span<const RowBlock<T>> earlier = {})
      : settings_(settings), memory_(memory), earlier_(earlier) {}

  /// Empty if the arrays are not yet canonical, or do not fall into the earlier blocks.
  std::optional<std::vector<RowBlock<T>>> build(const CsrArrays& arrays, OperatorFacts& facts) {
    facts = {.rows = arrays.rows,
             .cols = arrays.cols,
             .nnz = static_cast<std::int64_t>(arrays.nnz),
             .uses_cusparse = true};
    const std::vector<RowRange> ranges = cut_into_blocks(arrays, settings_.block_entries, memory_);
    if (ranges.empty()) return std::nullopt;
    if (!earlier_.empty() && ranges.size() != earlier_.size()) return std::nullopt;
    PlanRequest request = settings_.request;
    request.whole_matrix = request.whole_matrix && ranges.size() == 1;
    const std::size_t room = memory_.available();
    std::vector<RowBlock<T>> blocks;
    try {
      for (const RowRange& range : ranges) {
        // Later blocks and the method's vectors must still fit, in their leanest form.
        const Reservation later(
            memory_, least_bytes(facts, facts.nnz - range.last_entry, ranges.size() - blocks.size() - 1));
        SharedCsr<T> csr = load_rows<T>(arrays, range, memory_);
        const std::optional<Inspection> inspection = inspect(csr->pointers(), memory_);
        if (!inspection) return std::nullopt;
        facts.largest_entry = std::max(facts.largest_entry, inspection->largest_entry);
        const Blueprint<T> blueprint{std::move(csr),        *inspection,
                                     settings_.device,      memory_,
                                     request.deterministic, request.forced.has_value(),
                                     request.use.adjoint};
        blocks.push_back(lay_out(blueprint, request, blocks.size(), facts));
        blocks.back().first_row = range.first_row;
        const bool kept_by_layout = blueprint.csr.use_count() > 1;
        if (inspection->zeros > 0 && !kept_by_layout)
          blocks.back().zeros = find_zeros(blueprint.csr->pointers(), inspection->zeros, memory_);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;
      throw shortage(facts, ranges.size(), room);
    }
    if (ranges.size() > 1) facts.plan += fmt::format(" (the first of {} row blocks)", ranges.size());
    return blocks;
  }

 private:
  RowBlock<T> lay_out(const Blueprint<T>& blueprint, const PlanRequest& request, std::size_t index,
                      OperatorFacts& facts) {
    auto chosen = earlier_.empty() ? choose_layout(blueprint, request)
                                   : repeat_layout(blueprint, request, earlier_[index].choice);
    if (!chosen && !earlier_.empty()) refuse_other_pattern();
    if (!chosen)
      refuse("the {} layout cannot hold this matrix", to_string(request.forced.value_or(LayoutKind::rows)));
    const std::string description = chosen->choice.description();
    if (facts.plan.empty()) facts.plan = description;
    facts.uses_cusparse = facts.uses_cusparse && description.starts_with("cusparse:");
    return {0, std::move(chosen->layout), std::move(chosen->choice)};
  }

  /// A method's vectors and scalars, and `blocks` blocks of plain CSR that hold `entries` in all.
  [[nodiscard]] std::size_t least_bytes(const OperatorFacts& facts, std::int64_t entries,
                                        std::size_t blocks) const {
    constexpr std::size_t scalars_and_trace = 576 << 10;
    const std::size_t csr =
        blocks == 0 ? 0 : entries * (sizeof(T) + 4) + 4 * facts.rows + blocks * facts.cols * sizeof(T);
    return csr + blocks * most_squares * sizeof(double) +
           settings_.request.use.vectors.elements(facts.rows, facts.cols) * sizeof(T) + scalars_and_trace;
  }

  [[nodiscard]] Error shortage(const OperatorFacts& facts, std::size_t blocks, std::size_t room) const {
    const PlanRequest& request = settings_.request;
    const bool keeps_adjoint = request.deterministic || request.kernels == Kernels::cusparse;
    const auto entries = static_cast<std::size_t>(facts.nnz);
    // Sorting the entries into the adjoint takes 16 bytes for each of a block's, besides.
    const std::size_t adjoint =
        entries * (sizeof(T) + 4) + 16 * entries / blocks + (facts.rows + facts.cols) * sizeof(T);
    const std::size_t needed = least_bytes(facts, facts.nnz, blocks) + (keeps_adjoint ? adjoint : 0);
    return {ErrorKind::memory,
            fmt::format(
                "out of device memory: this matrix needs about {:.1f} MB, and {:.1f} MB are available{}",
                1e-6 * static_cast<double>(needed), 1e-6 * static_cast<double>(room),
                keeps_adjoint ? "; the cuda back end needs less than half of that unless it is deterministic"
                              : "")};
  }

  const BlockSettings& settings_;
  Allocator& memory_;
  std::span<const RowBlock<T>> earlier_;
};

}  // namespace

template <class T>
std::vector<RowBlock<T>> build_blocks(const CsrArrays& arrays, const BlockSettings& settings,
                                      Allocator& memory, OperatorFacts& facts) {
  const std::size_t before = memory.held();
  Builder<T> builder(settings, memory);
  auto blocks = builder.build(arrays, facts);
  // The host names what is wrong with the arrays, or else sorts and sums them.
  if (!blocks)
    blocks = builder.build(csr_view(canonical_on_host<T>(arrays, settings.threads, memory)).arrays(), facts);
  memory.trim();
  facts.matrix_bytes = memory.held() - before;
  facts.peak_bytes = memory.peak();
  // A launch, and one read of what is held and of a few vectors, at 20 GB/s for each multiprocessor.
  const std::size_t bytes = facts.matrix_bytes + 5 * sizeof(T) * (facts.rows + facts.cols);
  facts.seconds_per_sweep = 3e-6 + static_cast<double>(bytes) / (2e10 * settings.device.multiprocessors);
  return std::move(blocks.value());
}

template <class T>
std::vector<RowBlock<T>> rebuild_blocks(const CsrArrays& arrays, const std::vector<RowBlock<T>>& earlier,
                                        const BlockSettings& settings, Allocator& memory,
                                        OperatorFacts& facts) {
  Builder<T> builder(settings, memory, earlier);
  OperatorFacts fresh;
  const std::size_t before = memory.held();
  std::optional<std::vector<RowBlock<T>>> blocks;
  if (std::cmp_equal(arrays.nnz, facts.nnz)) blocks = builder.build(arrays, fresh);
  if (!blocks) {
    const auto canonical = canonical_on_host<T>(arrays, settings.threads, memory);
    if (canonical.nnz() != facts.nnz) {
      refuse("the new matrix has {} entries and the old one {}; they must have the same pattern",
             canonical.nnz(), facts.nnz);
    }
    blocks = builder.build(csr_view(canonical).arrays(), fresh);
  }
  if (!blocks) refuse_other_pattern();
  memory.wait();
  facts.largest_entry = fresh.largest_entry;
  facts.plan = fresh.plan;
  facts.uses_cusparse = fresh.uses_cusparse;
  facts.matrix_bytes = memory.held() - before;
  facts.revision = fresh.revision;
  return std::move(*blocks);
}

#define WARPSOLVE_INSTANTIATE(T)                                                                      \
  template std::vector<RowBlock<T>> rebuild_blocks(const CsrArrays&, const std::vector<RowBlock<T>>&, \
                                                   const BlockSettings&, Allocator&, OperatorFacts&); \
  template std::vector<RowBlock<T>> build_blocks(const CsrArrays&, const BlockSettings&, Allocator&,  \
                                                 OperatorFacts&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
