#include "kernels/cuda/matrix.hpp"

#include <algorithm>

#include "kernels/core/iteration.hpp"
#include "kernels/cuda/cooperation.hpp"
#include "kernels/cuda/layouts/two_pass.hpp"
#include "kernels/cuda/summed.hpp"

namespace warpsolve::detail::cuda {
namespace {

DeviceFacts planning_facts(DeviceFacts facts, int compute_capability) {
  if (compute_capability == 0) return facts;
  // The least that any card of that generation has.
  facts.shared_bytes_per_block = (compute_capability < 80 ? 64 : 99) << 10;
  facts.shared_bytes_per_multiprocessor = (compute_capability < 80 ? 64 : 100) << 10;
  facts.l2_bytes = 1 << 20;
  facts.bytes_per_second = 1e11;
  facts.multiprocessors = std::min(facts.multiprocessors, 14);
  facts.compute_capability = compute_capability;
  return facts;
}

template <class T>
std::vector<Entries<T>> entries_of(const std::vector<RowBlock<T>>& blocks) {
  std::vector<Entries<T>> all;
  for (const RowBlock<T>& block : blocks)
    all.emplace_back(block.layout->entries()).first_row = block.first_row;
  return all;
}

void check_arrays(const CsrArrays& arrays, const Gpu& gpu) {
  check_location(arrays.offsets.data, arrays.memory, "the array of offsets", gpu);
  if (arrays.nnz == 0) return;
  check_location(arrays.columns.data, arrays.memory, "the array of columns", gpu);
  check_location(arrays.values, arrays.memory, "the array of values", gpu);
}

}  // namespace

template <class T>
Matrix<T>::Matrix(Context& context, const Settings& settings)
    : context_(context), memory_(context.allocator()), settings_(settings) {
  settings_.blocks.device = planning_facts(context.gpu().facts, settings.compute_capability);
  settings_.blocks.device.cooperative_launch = holds_cooperative_grid(context.gpu(), context.stream());
  settings_.blocks.request.whole_matrix = !context.ranks().split;
}

template <class T>
Matrix<T>::Matrix(Context& context, const CsrArrays& arrays, const Settings& settings)
    : Matrix(context, settings) {
  const DeviceScope scope(device());
  check_arrays(arrays, context.gpu());
  blocks_ = build_blocks<T>(arrays, settings_.blocks, memory_, facts_);
  facts_.has_adjoint = settings.blocks.request.use.adjoint;
  facts_.capturable = !context.ranks().split;  // Sums over ranks may work on the host.
  allocate_scratch();
}

template <class T>
Matrix<T>::Matrix(Context& context, const Callbacks& callbacks, const Settings& settings)
    : Matrix(context, settings) {
  facts_ = callback_facts(callbacks);
  blocks_.push_back({0, make_callback_layout<T>(callbacks, memory_)});
  allocate_scratch();
}

template <class T>
std::unique_ptr<Operator> Matrix<T>::companion(const CsrArrays& arrays) const {
  const PlanRequest& own = settings_.blocks.request;
  // Its products take a small share of an iteration, which would not repay a trial of layouts.
  const PlanRequest request{.kernels = own.kernels,
                            .deterministic = own.deterministic,
                            .expected_iterations = 0,
                            .use = {.adjoint = false}};
  return std::make_unique<Matrix>(
      context_, arrays, Settings{.blocks = {.request = request, .threads = settings_.blocks.threads}});
}

template <class T>
void Matrix<T>::allocate_scratch() {
  squares_ = memory_.zeroed<double>(std::ssize(blocks_) * most_squares);
  if (facts_.has_adjoint && (blocks_.size() > 1 || context_.ranks().split))
    g_ = memory_.zeroed<T>(SweepMessage<T>::length(facts_.cols, context_.ranks()));
  never_done_ = memory_.zeroed<bool>(1);
}

template <class T>
Reports Matrix<T>::reports(int blocks) {
  if (rounds_.data() == nullptr) {
    reports_ = memory_.zeroed<ReportSpace>(2 * ReportSpace::slots * blocks);
    rounds_ = memory_.zeroed<unsigned>(blocks);
  }
  return {reports_.data(), rounds_.data()};
}

template <class T>
void Matrix<T>::multiply(Direction direction, std::span<const Multiply<void>> products, Stream on) {
  const DeviceScope scope(device());
  PerSystem<Multiply<T>> all;
  for (const auto& [done, in, out] : typed<T>(products))
    all.push_back({done != nullptr ? done : never_done_.data(), in, out});
  if (all.size() > 1 && shared_) return shared_->multiply(direction, all.span(), on);
  for (const Multiply<T>& product : all) multiply(direction, product, on);
}

template <class T>
void Matrix<T>::multiply(Direction direction, const Multiply<T>& product, cudaStream_t on) {
  for (const RowBlock<T>& block : blocks_) {
    if (direction == Direction::adjoint) {
      const auto operation =
          RowOperation<T>::plain(product.done, nullptr, product.in + block.first_row, nullptr);
      write_out(block.layout->adjoint(operation, squares_.data(), on), product.out, block.first_row > 0, on);
    } else {
      block.layout->forward(
          RowOperation<T>::plain(product.done, product.in, nullptr, product.out + block.first_row),
          squares_.data(), on);
    }
  }
  if (direction == Direction::adjoint) SweepMessage<T>::sum(product.out, facts_.cols, context_.ranks(), on);
}

template <class T>
void Matrix<T>::products(std::span<const RowOperation<T>> systems, std::span<Gradient<T>> gradients,
                         cudaStream_t on) {
  if (systems.size() > 1) return shared_->sweep(systems, gradients, on);
  gradients[0] = sweep(systems[0], on);
}

template <class T>
Gradient<T> Matrix<T>::sweep(const RowOperation<T>& operation, cudaStream_t on) {
  Ranks& ranks = context_.ranks();
  if (blocks_.size() == 1 && !ranks.split) {
    const Gradient<T> whole = blocks_[0].layout->sweep(operation, squares_.data(), on);
    return {whole.product, whole.square_count, squares_.data()};
  }
  int square_count = 0;
  for (const RowBlock<T>& block : blocks_) {
    const Gradient<T> part =
        block.layout->sweep(operation.from_row(block.first_row), squares_.data() + square_count, on);
    write_out(part.product, g_.data(), block.first_row > 0, on);
    square_count += part.square_count;
  }
  if (ranks.split) {
    sum_over_ranks(g_.data(), facts_.cols, squares_.data(), square_count, ranks, on);
    square_count = 1;
  }
  return {Partials<T>{.data = g_.data(), .length = static_cast<int>(facts_.cols)}, square_count,
          squares_.data()};
}

template <class T>
void Matrix<T>::replace_values(const CsrArrays& arrays) {
  const DeviceScope scope(device());
  check_arrays(arrays, context_.gpu());
  blocks_ = rebuild_blocks(arrays, blocks_, settings_.blocks, memory_, facts_);
  shared_.reset();
  fewest_shared_systems_.reset();
  rounds_ = {};  // The new layout's exchange buffers are empty, so the count of rounds starts again.
}

template <class T>
std::vector<CsrBlock<T>> Matrix<T>::entries() const {
  const DeviceScope scope(device());
  std::vector<CsrBlock<T>> all;
  all.reserve(blocks_.size());
  for (const RowBlock<T>& block : blocks_) {
    all.push_back(
        {block.first_row, with_zeros(as_csr(block.layout->entries(), memory_), block.zeros, memory_)});
  }
  return all;
}

template <class T>
std::vector<CsrBlock<T>> Matrix<T>::adjoint_entries() const {
  const DeviceScope scope(device());
  std::vector<CsrBlock<T>> blocks = entries();
  for (CsrBlock<T>& block : blocks) block.csr = adjoint_of(block.csr->pointers(), context_.allocator());
  return blocks;
}

template <class T>
void Matrix<T>::row_sums(double scale, double* sums) {
  const DeviceScope scope(device());
  memory_.clear(sums, facts_.rows * sizeof(double));
  for (const RowBlock<T>& block : blocks_) {
    add_row_magnitudes(as_csr(block.layout->entries(), memory_)->pointers(), scale, sums + block.first_row,
                       memory_);
  }
}

template <class T>
void Matrix<T>::line_squares(const LineSquares& wanted) {
  const DeviceScope scope(device());
  sum_line_squares<T>(entries_of(blocks_), facts_, wanted, memory_);
}

template <class T>
void Matrix<T>::diagonal(void* entries) {
  const DeviceScope scope(device());
  copy_diagonal<T>(entries_of(blocks_), facts_, static_cast<T*>(entries), memory_);
}

template <class T>
int Matrix<T>::fewest_shared_systems() {
  if (!fewest_shared_systems_) {
    const DeviceScope scope(device());
    try {
      fewest_shared_systems_ = prepare_sharing();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;
      fewest_shared_systems_ = never_shared;
    }
    memory_.trim();
  }
  return *fewest_shared_systems_;
}

template <class T>
int Matrix<T>::prepare_sharing() {
  if (facts_.matrix_free || !facts_.has_adjoint || blocks_.size() > 1) return never_shared;
  const PlanRequest& request = settings_.blocks.request;
  const SharingPlan plan = plan_sharing({facts_.rows, facts_.cols, facts_.nnz, sizeof(T)},
                                        blocks_[0].choice.candidate.kind, request, settings_.always_share);
  if (plan.fewest_systems == never_shared) return never_shared;
  // The systems' own vectors must still fit.
  const Reservation vectors(
      memory_, most_systems * request.use.vectors.elements(facts_.rows, facts_.cols) * sizeof(T));
  Layout<T>& single = *blocks_[0].layout;
  auto shared = std::make_unique<SharedMatrix<T>>(as_csr(single.entries(), memory_), plan.kind,
                                                  settings_.blocks.device, memory_);
  const int fewest = plan.fewest_systems ? *plan.fewest_systems : shared->race(single, memory_);
  if (fewest != never_shared) shared_ = std::move(shared);
  return fewest;
}

#define WARPSOLVE_INSTANTIATE(T) template class Matrix<T>;
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
