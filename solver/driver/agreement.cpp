#include "solver/driver/agreement.hpp"

#include <functional>
#include <string_view>

#include "kernels/core/errors.hpp"
#include "kernels/core/precision.hpp"

namespace warpsolve::detail {
namespace {

struct Digest {
  std::size_t value = 0;

  void add_bytes(const void* data, std::size_t bytes) {
    value = 31 * value + std::hash<std::string_view>{}({static_cast<const char*>(data), bytes});
  }
  template <class... Values>
  void add(const Values&... values) {
    ((value = 31 * value + std::hash<Values>{}(values)), ...);
  }
};

}  // namespace

void require_same_problem(Engine& engine, const Systems& systems, Memory x_memory,
                          const SolveOptions& options, std::size_t scalar_bytes) {
  Ranks& ranks = engine.context().ranks();
  if (!ranks.split) return;
  Digest digest;
  digest.add(systems.count, options.method, options.tolerance, options.max_iterations, options.iterations,
             options.time_limit, options.step, options.momentum, options.damp,
             static_cast<bool>(options.weights), options.weights.is_sirt(), options.l1, options.noise,
             options.precondition, options.start_from_x, options.restart, options.block_size,
             options.solution, options.tv, options.weights.is_row_norms());
  digest.add_bytes(options.shape.data(), std::span(options.shape).size_bytes());
  digest.add_bytes(options.noises.data(), std::span(options.noises).size_bytes());
  digest.add_bytes(options.cones.data(), options.cones.size_bytes());
  digest.add(options.lower.value(), options.upper.value());
  for (const std::optional<TypedArray>& array :
       {options.lower.array(), options.upper.array(), options.l1_factors.array()}) {
    digest.add(array.has_value());
    if (!array || array->memory != Memory::host) continue;
    check_vector(engine, *array, "an array of bounds or factors", false);
    digest.add_bytes(array->data, array->size * Precision{array->scalar}.bytes());
  }
  for (std::size_t k = 0; options.start_from_x && x_memory == Memory::host && k < systems.count; ++k)
    digest.add_bytes(systems.x + k * systems.x_stride, engine.matrix().facts().cols * scalar_bytes);
  if (!ranks.agree(digest.value))
    refuse("the ranks differ in their options, their number of right-hand sides or their start vectors");
}

}  // namespace warpsolve::detail
