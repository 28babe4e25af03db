// The memory of solves on one executor. It grows with what they need, and a repeated solve allocates nothing.
#pragma once

#include <algorithm>
#include <vector>
#include <warpsolve/error.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

/// The host takes the addresses of the executor's copy, and never reads through them.
template <class T>
struct alignas(Operands<T>::state_alignment) LaneScalars {
  MethodState<T> method;
  std::array<std::byte, Operands<T>::state_bytes - sizeof(MethodState<T>)> rest_of_method{};
  Measure<T>::State measure;
  InputNorms input_norms;
  double loss = 0;
};

struct Needs {
  int row_vectors = 0;
  int column_vectors = 1;
  std::int64_t piece_squares = 0;
  bool trace = false;
};

template <class Executor>
class Workspace {
  using T = Executor::Value;
  template <class U>
  using Buffer = Executor::template Buffer<U>;

 public:
  struct Lane {
    Buffer<T> b;
    Buffer<T> x;
    std::array<Buffer<T>, std::tuple_size_v<decltype(Operands<T>::row_vectors)>> row_vectors;
    std::array<Buffer<T>, std::tuple_size_v<decltype(Operands<T>::column_vectors)>> column_vectors;
    Buffer<double> piece_squares;
    Buffer<SquaredNorms> trace;
  };

  explicit Workspace(Executor& executor)
      : executor_(executor), scalars_(executor.template allocate<LaneScalars<T>>(most_lanes)) {
    reserve({}, 1);
  }

  /// Returns how many lanes fit, which is at least one.
  int reserve(const Needs& needs, int count) {
    for (in_use_ = 0; in_use_ < count; ++in_use_) {
      try {
        reserve_lane(needs, lanes_[in_use_]);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::memory) throw;
        std::for_each(lanes_.begin() + std::max(in_use_, 1), lanes_.end(), [](Lane& lane) { lane = {}; });
        if (in_use_ > 0) break;
        reserve_lane(needs, lanes_[0]);
      }
    }
    return in_use_;
  }

  Lane& lane(int k) { return lanes_[k]; }
  LaneScalars<T>* scalars(int lane) { return scalars_.data() + lane; }
  LaneScalars<T>& on_host(int lane) { return host_scalars_[lane]; }
  [[nodiscard]] const LaneScalars<T>& on_host(int lane) const { return host_scalars_[lane]; }

  void send_scalars() {
    executor_.copy(scalars_.data(), host_scalars_.data(), in_use_ * sizeof(LaneScalars<T>));
  }
  void fetch_scalars() {
    executor_.copy(host_scalars_.data(), scalars_.data(), in_use_ * sizeof(LaneScalars<T>));
    executor_.wait();
  }

  void upload(Term term, const void* data, std::size_t bytes) {
    auto& buffer = terms_[static_cast<std::size_t>(term)];
    grow(buffer, static_cast<std::int64_t>(bytes));
    executor_.copy(buffer.data(), data, bytes);
    executor_.wait();
  }

  template <class U = RealOf<T>>
  [[nodiscard]] const U* array(Term term, bool wanted) const {
    return wanted ? reinterpret_cast<const U*>(terms_[static_cast<std::size_t>(term)].data()) : nullptr;
  }

  Operands<T> operands(int k, const Recipe& recipe) {
    const auto reals = [&](Term term) { return array(term, recipe.has(term)); };
    const auto data = [](auto& buffer) { return buffer.data(); };
    Lane& lane = lanes_[k];
    Operands<T> operands{
        .rows = executor_.facts().rows,
        .cols = executor_.facts().cols,
        .state_memory = &scalars(k)->method,
        .b = lane.b.data(),
        .x = lane.x.data(),
        .piece_squares = lane.piece_squares.data(),
        .arrays = {reals(Term::weights), reals(Term::scaling),
                   array<T>(Term::inverse_diagonal, recipe.has(Term::inverse_diagonal)), reals(Term::lower),
                   reals(Term::upper), array<ConePiece>(Term::pieces, recipe.has(Term::pieces)),
                   recipe.piece_count, recipe.long_piece_count}};
    std::transform(lane.row_vectors.begin(), lane.row_vectors.end(), operands.row_vectors.begin(), data);
    std::transform(lane.column_vectors.begin(), lane.column_vectors.end(), operands.column_vectors.begin(),
                   data);
    return operands;
  }

 private:
  template <class Memory>
  void grow(Memory& buffer, std::int64_t count) {
    if (buffer.data() != nullptr && std::cmp_greater_equal(buffer.size(), count)) return;
    buffer = executor_.template allocate<std::remove_pointer_t<decltype(buffer.data())>>(count);
  }

  void reserve_lane(const Needs& needs, Lane& lane) {
    const ExecutorFacts& facts = executor_.facts();
    grow(lane.b, facts.rows);
    grow(lane.x, facts.cols);
    for (int k = 0; k < needs.row_vectors; ++k) grow(lane.row_vectors[k], facts.rows);
    for (int k = 0; k < needs.column_vectors; ++k) grow(lane.column_vectors[k], facts.cols);
    if (needs.piece_squares > 0) grow(lane.piece_squares, needs.piece_squares);
    if (needs.trace) grow(lane.trace, trace_capacity);
  }

  Executor& executor_;
  std::array<Lane, most_lanes> lanes_;
  int in_use_ = 0;
  Buffer<LaneScalars<T>> scalars_;
  std::array<LaneScalars<T>, most_lanes> host_scalars_{};
  std::array<Buffer<std::byte>, term_count> terms_;
};

}  // namespace warpsolve::detail
