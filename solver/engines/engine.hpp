// A matrix in its context, with all the code that is compiled for its back end and scalar type. Whoever
// drives it sees neither, and so compiles once.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <warpsolve/options.hpp>

#include "kernels/core/context.hpp"
#include "solver/engines/passes.hpp"
#include "solver/engines/program.hpp"
#include "solver/preconditioners/inverse/inverse.hpp"
#include "solver/preconditioners/preconditioner.hpp"
#include "solver/survey/rearrangement.hpp"
#include "solver/survey/survey.hpp"

namespace warpsolve::detail {
namespace cpu {
enum class Simd : std::uint8_t;
}

using GivenMatrix = std::variant<CsrArrays, Callbacks>;

class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual Context& context() = 0;
  [[nodiscard]] virtual Matrix& matrix() = 0;
  [[nodiscard]] virtual Passes& passes() = 0;

  [[nodiscard]] virtual std::unique_ptr<Program> make_program(const Recipe& recipe) = 0;
  [[nodiscard]] virtual PreparedPreconditioner set_up(const PreconditionerRequest& request) = 0;
  [[nodiscard]] virtual inverse::Inverse set_up(inverse::Request request, inverse::Inverse earlier) = 0;
  [[nodiscard]] virtual Scales scales(const ScalesRequest& request) = 0;
  [[nodiscard]] virtual inverse::Nullity nullity() = 0;
  /// Another stored matrix in the same context, for forward products alone.
  [[nodiscard]] virtual std::unique_ptr<Operator> store(const CsrArrays& arrays) = 0;

  /// Another matrix in the same context, with an engine of its own that must not outlive this one.
  [[nodiscard]] virtual std::unique_ptr<Engine> derive(ScalarType scalar, const GivenMatrix& matrix) = 0;
  /// Calls `use` for each in turn, with arrays that last for the call.
  virtual void rearrange(std::span<const Rearrangement> wanted, const UseArrays& use) = 0;
  /// Before the owner lets its buffers go. A derived engine leaves the context open.
  virtual void close() noexcept = 0;
};

/// The switches that only tests, benchmarks and the MPI solver reach.
struct Overrides {
  /// A layout's name, as it opens the plan. A matrix that the layout cannot hold is refused.
  std::string layout{};
  /// Entries to a row block on the GPU, so that small matrices can test blocks; 0 keeps the default.
  std::int64_t block_entries = 0;
  /// Plans as if the GPU had this older compute capability; 0 keeps its own.
  int compute_capability = 0;
  /// Right-hand sides share reads of the matrix even where that is slower.
  bool always_share = false;
  /// Must outlive the engine.
  Ranks* ranks = &lone_rank();
  std::optional<cpu::Simd> simd{};
  /// Multigrid coarsens down to this size, so that small matrices can test it.
  int coarsest = multigrid::default_coarsest;
};

struct EngineRequest {
  ScalarType scalar;
  const GivenMatrix& matrix;
  const SolverOptions& options;
  const Overrides& overrides;
  Use use;
};

std::unique_ptr<Engine> make_cpu_engine(const EngineRequest& request);
std::unique_ptr<Engine> make_gpu_engine(const EngineRequest& request);

}  // namespace warpsolve::detail
