// The contract between methods and executors. An iteration is a tuple of work that shares one State:
//
//     Sweep            both products of the matrix, fused with a pass over the columns; see sweep.hpp
//     Phase            element(state, i, sums) for each i below its count, and then(state, sums) if any
//     Apply            one product of any Operator
//     InnerProducts    of a growing basis with two vectors
//     When             more work, if a condition holds that is fixed for the whole solve
//     Rounds           more work, a number of times that is fixed for the whole solve
//
// Once state.done is set, none of them changes anything but an Apply's output. So the host can queue many
// iterations and look rarely.
//
// A Pass stands alone and has no State: element(i, sums) for each i, and then(sums) if it has sums.
//
// cpu::Executor and cuda::Executor run these for one matrix, with the same members:
//
//     iterate(systems, count, pace)    `count` iterations for each system
//     run(systems, shared)             one, for work that is not repeated
//     each(count, pass)
//
// Where rows are split over ranks, they sum the sweeps, the adjoint products and the SummingRows phases.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <utility>

#include "kernels/core/operator.hpp"
#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

template <class Work>
concept HasSums = std::tuple_size_v<typename Work::Totals> > 0;

/// Names one of a method's Phases, and says how many sums it has.
template <std::size_t Count>
struct Summing {
  static_assert(Count <= most_sums);
  using Totals = Sums<Count>;
};

/// The same for a Phase whose elements are rows, which may be split over ranks.
template <std::size_t Count>
struct SummingRows : Summing<Count> {};

template <class Name>
concept SumsRows = std::is_base_of_v<SummingRows<std::tuple_size_v<typename Name::Totals>>, Name>;

/// The method's overloads of `element`, `then` and, optionally, `skips` that take Name.
template <class Method, class Name>
struct Phase {
  using State = Method::State;
  using Totals = Name::Totals;

  Method method;
  std::int64_t count;
  /// An executor may then begin at the last element, with what the phase before left in a shared cache.
  bool turns_back = false;

  [[nodiscard]] WARPSOLVE_HD State* state() const { return method.state; }
  [[nodiscard]] WARPSOLVE_HD bool is_idle(const State& s) const {
    if constexpr (requires { method.skips(Name{}, s); }) {
      return s.done || method.skips(Name{}, s);
    } else {
      return s.done;
    }
  }
  WARPSOLVE_HD void element(const State& s, std::int64_t i, Totals& sums) const {
    method.element(Name{}, s, i, sums);
  }
  WARPSOLVE_HD void then(State& s, const Totals& sums) const { method.then(Name{}, s, sums); }
};

template <class Name, class Method>
Phase<Method, Name> phase(const Method& method, std::int64_t count, bool turns_back = false) {
  return {method, count, turns_back};
}

template <class T>
struct Apply {
  Operator* op;
  Direction direction;
  Multiply<T> product;
};

/// What an InnerProducts reads of the State, where a Phase may change it.
template <class T>
struct BasisScalars {
  int size = 0;
  RealOf<T> factor = 1;
};

/// For each k below the basis's size, results[2 k] = <basis_k, factor scale w> and results[2 k + 1] =
/// <basis_k, factor (the last of the basis)>, in one read of the basis and in a fixed order.
template <class T>
struct InnerProducts {
  const bool* done;
  const BasisScalars<T>* scalars;
  const T* basis;
  std::int64_t pitch;  ///< Between its vectors.
  std::int64_t length;
  int capacity;  ///< The size never exceeds it.
  const T* w;
  const RealOf<T>* scale;
  WideOf<T>* results;  ///< With room for the parts' own after them: see room().

  /// Each thread block, or task, sums a part of the elements.
  static constexpr int most_parts(std::int64_t length) {
    return static_cast<int>(std::clamp<std::int64_t>(length / 1024, 1, 528));
  }
  static constexpr std::int64_t room(std::int64_t length, int capacity) {
    return std::int64_t{2} * capacity * (1 + most_parts(length));
  }
  [[nodiscard]] WARPSOLVE_HD WideOf<T>* results_of(int part) const {
    return results + std::int64_t{2} * capacity * (1 + part);
  }
};

template <class... Work>
struct When {
  bool holds;
  std::tuple<Work...> works;
};

template <class... Work>
When<Work...> when(bool holds, const Work&... works) {
  return {holds, {works...}};
}

/// The tuples that method.round(k) makes, for each k below the count.
template <class Method>
struct Rounds {
  Method method;
  int count;
};

/// A Sweep is of the executor's own matrix, unless it is one of Rounds and names another of that type,
/// context and width. Such a one needs no `between` to store t and, if it has no sums, no `then`.
template <class Sweep, class MatrixType>
MatrixType& matrix_of([[maybe_unused]] const Sweep& sweep, [[maybe_unused]] MatrixType& own) {
  if constexpr (requires { sweep.matrix; }) {
    return static_cast<MatrixType&>(*sweep.matrix);
  } else {
    return own;
  }
}

/// How the systems of one call are to run.
struct Pace {
  bool shared = false;      ///< In step, on one read of the matrix.
  double seconds_each = 0;  ///< What an iteration of one system takes, roughly.
};

/// A list of at most most_systems that allocates nothing.
template <class Item>
class PerSystem {
 public:
  void push_back(const Item& item) { items_[size_++] = item; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const Item* begin() const { return items_.data(); }
  [[nodiscard]] const Item* end() const { return items_.data() + size_; }
  const Item& operator[](std::size_t k) const { return items_[k]; }
  [[nodiscard]] std::span<const Item> span() const { return {begin(), end()}; }

 private:
  std::array<Item, most_systems> items_;
  std::size_t size_ = 0;
};

template <class T>
PerSystem<Multiply<T>> typed(std::span<const Multiply<void>> products) {
  PerSystem<Multiply<T>> all;
  for (const auto& [done, in, out] : products)
    all.push_back(Multiply<T>{done, static_cast<const T*>(in), static_cast<T*>(out)});
  return all;
}

/// The same place in every system's iteration.
template <class Work>
using Place = PerSystem<const Work*>;

template <class Work, class Visit>
void for_each_place(const Place<Work>& works, Visit& visit) {
  visit(works);
}

template <class... Work, class Visit>
void for_each_place(const Place<std::tuple<Work...>>& systems, Visit& visit);

template <class... Work, class Visit>
void for_each_place(const Place<When<Work...>>& systems, Visit& visit) {
  Place<std::tuple<Work...>> inner{};
  for (const When<Work...>* system : systems) {
    if (system->holds) inner.push_back(&system->works);
  }
  if (!inner.empty()) for_each_place(inner, visit);
}

template <class Method, class Visit>
void for_each_place(const Place<Rounds<Method>>& systems, Visit& visit) {
  using Round = decltype(systems[0]->method.round(0));
  for (int k = 0; k < systems[0]->count; ++k) {
    PerSystem<Round> rounds;
    Place<Round> places{};
    for (const Rounds<Method>* system : systems) rounds.push_back(system->method.round(k));
    for (const Round& round : rounds) places.push_back(&round);
    for_each_place(places, visit);
  }
}

/// Calls visit(the Place) for each piece of work in turn.
template <class... Work, class Visit>
void for_each_place(const Place<std::tuple<Work...>>& systems, Visit& visit) {
  const auto visit_place = [&]<std::size_t At>(std::integral_constant<std::size_t, At>) {
    Place<std::tuple_element_t<At, std::tuple<Work...>>> works{};
    for (const auto* system : systems) works.push_back(&std::get<At>(*system));
    for_each_place(works, visit);
  };
  [&]<std::size_t... At>(std::index_sequence<At...>) {
    (visit_place(std::integral_constant<std::size_t, At>{}), ...);
  }(std::index_sequence_for<Work...>{});
}

template <class Iteration>
Place<Iteration> addresses_of(std::span<const Iteration> systems) {
  Place<Iteration> all{};
  for (const Iteration& system : systems) all.push_back(&system);
  return all;
}

template <class T>
void multiply_all(const Place<Apply<T>>& applies, Stream stream) {
  PerSystem<Multiply<void>> products;
  for (const Apply<T>* apply : applies)
    products.push_back(Multiply<void>{apply->product.done, apply->product.in, apply->product.out});
  applies[0]->op->multiply(applies[0]->direction, products.span(), stream);
}

}  // namespace warpsolve::detail
