// Where a method meets an executor. This is slow to compile, so each method does it in objects of its own.
#pragma once

#include <array>
#include <memory>
#include <new>

#include "solver/engines/program.hpp"

namespace warpsolve::detail {

template <class Executor, class M>
class ProgramOn final : public Program {
  using T = Executor::Value;
  using State = M::State;
  static_assert(std::is_base_of_v<MethodState<T>, State> && std::is_trivially_copyable_v<State>);

 public:
  explicit ProgramOn(auto& matrix) : executor_(matrix) {}

  Control& control(void* state) const override { return *static_cast<State*>(state); }

  void arm(void* memory) const override {
    auto* const state = static_cast<State*>(memory);
    if (state->monitor.starting) {
      const Control kept = control(memory);
      *state = State();
      control(memory) = kept;
    }
    state->done = state->monitor.outcome != Outcome::running;
  }

  void start(Systems systems, bool shared) override {
    executor_.run(work_of(systems, M::start).span(), shared);
  }

  void iterate(Systems systems, std::int64_t count, Pace pace) override {
    PerSystem<typename Executor::Recording*> recordings;
    for (const Operands<void>& system : systems) {
      Recorded& known = recorded_.at(system.system);
      if (known.operands != system) known = {system};
      recordings.push_back(&known.recording);
    }
    executor_.iterate(work_of(systems, M::iteration).span(), count, pace, recordings.span());
  }

  void settle([[maybe_unused]] const Operands<void>& system) override {
    if constexpr (requires { M::settle(executor_, typed<T>(system)); })
      M::settle(executor_, typed<T>(system));
  }

 private:
  struct Recorded {
    Operands<void> operands{};
    Executor::Recording recording{};
  };

  static auto work_of(Systems systems, auto make) {
    PerSystem<decltype(make(Operands<T>{}))> all;
    for (const Operands<void>& system : systems) all.push_back(make(typed<T>(system)));
    return all;
  }

  Executor executor_;
  std::array<Recorded, most_systems> recorded_;
};

template <Method Name, class T>
Needs needs_of(const Recipe& recipe) {
  return Variants<Name, T>::choose(recipe, [&]<class M>(std::type_identity<M>) {
    Needs needs = M::needs(recipe);
    needs.state_bytes = sizeof(typename M::State);
    return needs;
  });
}

template <Method Name, class MatrixType>
std::unique_ptr<Program> program_of(MatrixType& matrix, const Recipe& recipe) {
  using Executor = MatrixType::Executor;
  return Variants<Name, typename MatrixType::Value>::choose(
      recipe, [&]<class M>(std::type_identity<M>) -> std::unique_ptr<Program> {
        return std::make_unique<ProgramOn<Executor, M>>(matrix);
      });
}

}  // namespace warpsolve::detail
