#include <algorithm>
#include <utility>

#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/layout.hpp"

namespace warpsolve::detail::cpu {
namespace {

template <class T>
class SummedLayout final : public Layout<T> {
  using Message = SweepMessage<T>;

 public:
  SummedLayout(std::unique_ptr<Layout<T>> local, std::int64_t cols, Ranks& ranks)
      : local_(std::move(local)), cols_(cols), ranks_(ranks), message_(Message::length(cols, ranks), T{}) {
    this->zeros = std::move(local_->zeros);
  }

  double sweep(const RowOperation<T>& operation, T* g, ThreadPool& pool) override {
    const auto slots = Message::slots(message_.data(), cols_, ranks_);
    slots.put(local_->sweep(operation, message_.data(), pool));
    Message::sum(message_.data(), Message::length(cols_, ranks_), ranks_, nullptr);
    std::copy_n(message_.data(), cols_, g);
    return slots.total();
  }
  void forward(const T* x, T* y, ThreadPool& pool) override { local_->forward(x, y, pool); }
  void adjoint(const T* y, T* x, ThreadPool& pool) override {
    local_->adjoint(y, x, pool);
    Message::sum(x, cols_, ranks_, nullptr);
  }
  void for_each_entry(const EntryVisitor<T>& visit, ThreadPool* pool) const override {
    local_->for_each_entry(visit, pool);
  }
  [[nodiscard]] std::size_t bytes() const override { return local_->bytes() + bytes_of(message_); }
  void reserve_systems(int count) override { local_->reserve_systems(count); }

 private:
  std::unique_ptr<Layout<T>> local_;
  std::int64_t cols_;
  Ranks& ranks_;
  Array<T> message_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> sum_over_ranks(std::unique_ptr<Layout<T>> local, std::int64_t cols, Ranks& ranks) {
  return std::make_unique<SummedLayout<T>>(std::move(local), cols, ranks);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Layout<T>> sum_over_ranks(std::unique_ptr<Layout<T>>, std::int64_t, Ranks&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cpu
