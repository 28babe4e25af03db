// Where work runs: a pool of threads, or a stream of a GPU. Operators and workspaces live in a context and
// must not outlive it. cpu::Context and cuda::Context both add these, for code that is written once:
//
//     for_each(count, visit)           visit(k) for each k below count, in no fixed order
//     exclusive_sum(counts, size)      in place; returns the last, so the last count is a spare
#pragma once

#include <functional>
#include <string>
#include <warpsolve/span.hpp>

#include "kernels/core/allocator.hpp"
#include "kernels/core/ranks.hpp"

/// Marks a lambda that a context runs.
#ifdef __CUDACC__
#define WARPSOLVE_IN_CONTEXT __device__
#else
#define WARPSOLVE_IN_CONTEXT
#endif

namespace warpsolve::detail {

class Context {
 public:
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  [[nodiscard]] virtual Allocator& allocator() = 0;
  /// The processor's or the card's.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Refuses an operand that is not where its type says, or that cannot be reached from here.
  virtual void check_location(const void* data, Memory claimed, const char* operand) const = 0;
  [[nodiscard]] virtual Stream stream() const { return nullptr; }
  [[nodiscard]] virtual bool on_callers_stream() const { return false; }
  /// Runs a user's code with this context's device, if it has one, current.
  virtual void call(const std::function<void()>& work) const { work(); }
  /// Before the owner lets its buffers go, by when the caller may have destroyed its stream.
  virtual void close() noexcept {}

  [[nodiscard]] Memory location() const { return location_; }
  [[nodiscard]] Ranks& ranks() const { return ranks_; }

 protected:
  Context(Memory location, Ranks& ranks) : location_(location), ranks_(ranks) {}

 private:
  Memory location_;
  Ranks& ranks_;
};

}  // namespace warpsolve::detail
