// A system matrix stacked with a penalty, such as [A; damp I]. The short rows would leave most of a tile, a
// panel or a strip empty, so they are kept apart.
#include <utility>
#include <vector>

#include "kernels/cuda/layouts/bundles.hpp"
#include "kernels/cuda/layouts/composite.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
struct ShortRows {
  int first_row;
  Bundles<T> matrix;
};

template <class T>
class Stacked final : public Layout<T> {
 public:
  Stacked(const Blueprint<T>& blueprint, int first_row, std::unique_ptr<Layout<T>> inner,
          std::vector<ShortRows<T>> ends)
      : rows_(blueprint.csr->rows),
        first_row_(first_row),
        inner_(std::move(inner)),
        ends_(std::move(ends)),
        g_(blueprint.memory.template zeroed<T>(blueprint.csr->cols)) {}

  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    const Gradient<T> inner = inner_->sweep(operation.from_row(first_row_), squares, stream);
    const Partials<T> g = in_memory(inner.product, stream);
    return {g, inner.square_count +
                   run_ends(operation, {.squares = squares + inner.square_count, .g = g.data}, stream)};
  }
  void forward(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    inner_->forward(operation.from_row(first_row_), squares, stream);
    run_ends(operation, {.squares = squares}, stream);
  }
  LazyProduct<T> adjoint(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    const Partials<T> g = in_memory(inner_->adjoint(operation.from_row(first_row_), squares, stream), stream);
    run_ends(operation, {.squares = squares, .g = g.data}, stream);
    return g;
  }

  [[nodiscard]] Entries<T> entries() const override {
    std::vector<std::pair<Entries<T>, Renumbering>> parts{{inner_->entries(), {.shift = first_row_}}};
    for (const ShortRows<T>& end : ends_)
      parts.emplace_back(end.matrix.entries(), Renumbering{.shift = end.first_row});
    return joined(rows_, static_cast<int>(g_.size()), std::move(parts));
  }

 private:
  Partials<T> in_memory(const LazyProduct<T>& product, cudaStream_t stream) {
    if (const auto* partials = std::get_if<Partials<T>>(&product);
        partials && partials->count > 0 && !partials->places)
      return *partials;
    write_out(product, g_.data(), false, stream);
    return {.data = g_.data(), .length = static_cast<int>(g_.size())};
  }

  int run_ends(const RowOperation<T>& operation, const BundleOutputs<T>& outputs, cudaStream_t stream) {
    int count = 0;
    for (const ShortRows<T>& end : ends_) {
      count += end.matrix.run(operation.from_row(end.first_row),
                              {.squares = outputs.squares + count, .g = outputs.g}, stream);
    }
    return count;
  }

  int rows_;
  int first_row_;
  std::unique_ptr<Layout<T>> inner_;
  std::vector<ShortRows<T>> ends_;
  Buffer<T> g_;
};

/// It borrows the entries.
template <class T>
SharedCsr<T> rows_of(const CsrPointers<T>& csr, int first, int last, Allocator& memory) {
  const CsrArrays arrays{.cols = csr.cols,
                         .offsets = {csr.offsets},
                         .columns = {csr.columns},
                         .values = csr.values,
                         .memory = Memory::device};
  return load_rows<T>(
      arrays, {first, last, memory.read(csr.offsets + first), memory.read(csr.offsets + last)}, memory);
}

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_stacked(const Blueprint<T>& blueprint, const MakeInner<T>& make_inner) {
  const CsrPointers<T>& csr = *blueprint.csr;
  const MatrixStatistics& whole = blueprint.inspection.statistics;
  Allocator& memory = blueprint.memory;
  const bool has_seam = whole.head_rows + whole.tail_rows > 0;
  const auto first = static_cast<int>(has_seam ? whole.head_rows : csr.rows / 4);
  const auto last = static_cast<int>(csr.rows - (has_seam ? whole.tail_rows : csr.rows / 4));

  std::vector<ShortRows<T>> ends;
  for (const auto& [begin, end] : {std::pair(0, first), std::pair(last, csr.rows)}) {
    if (begin == end) continue;
    const SharedCsr<T> rows = rows_of(csr, begin, end, memory);
    const Inspection inspection = inspect(rows->pointers(), memory).value();
    if (inspection.statistics.longest_row > longest_piece) return nullptr;
    ends.push_back({begin, build_bundles(*rows, inspection, {}, infinity, memory).value()});
  }
  SharedCsr<T> middle = rows_of(csr, first, last, memory);
  const Inspection inspection = inspect(middle->pointers(), memory).value();
  auto inner = make_inner(blueprint.for_part(std::move(middle), inspection));
  if (!inner) return nullptr;
  return std::make_unique<Stacked<T>>(blueprint, first, std::move(inner), std::move(ends));
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Layout<T>> make_stacked(const Blueprint<T>&, const MakeInner<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
