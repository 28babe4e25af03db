#include "solver/driver/kept_multigrid.hpp"

#include <cmath>
#include <utility>

#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/probes.hpp"

namespace warpsolve::detail {

multigrid::Made KeptMultigrid::prepare(multigrid::Request request, const NearNull& near_null,
                                       double& seconds) {
  const std::int64_t size = engine_.matrix().facts().cols;
  if (request.node_size > 0 && size % request.node_size != 0)
    refuse("the block size is {}, which does not divide the matrix's {} rows", request.node_size, size);
  if (load(near_null) || request.hermitian != request_.hermitian || request.node_size != request_.node_size) {
    made_ = {};
    is_current_ = false;
  }
  if (is_current_ && request.scale == request_.scale && (has_hierarchy() || request.may_decline))
    return made_;

  const Stopwatch clock;
  is_current_ = false;
  request_ = request;
  if (engine_.matrix().facts().nnz <= default_block_entries) made_ = set_up(request);
  if (!has_hierarchy() && !request.may_decline)
    refuse("the amg preconditioner takes at most {} entries: use block or diagonal", default_block_entries);
  is_current_ = true;
  engine_.context().allocator().trim();
  seconds += clock.seconds();
  return made_;
}

multigrid::Made KeptMultigrid::set_up(multigrid::Request request) {
  const std::size_t vector_bytes = engine_.matrix().facts().cols * precision_.bytes();
  for (const bool lean : {false, true}) {
    try {
      Buffer<std::byte> vectors;
      if (!near_null_.empty()) vectors = normalised_near_null();
      request.near_null = vectors.data();
      request.near_null_count = near_null_.empty() ? 0 : static_cast<int>(near_null_.size() / vector_bytes);
      request.lean = lean;
      return reporting_memory_errors("setting up multigrid",
                                     [&] { return engine_.set_up(request, std::exchange(made_, {})); });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory || (lean && !request.may_decline)) throw;
    }
  }
  return {};
}

/// Their squares must stay in range.
Buffer<std::byte> KeptMultigrid::normalised_near_null() {
  Buffer<std::byte> vectors = engine_.context().allocator().upload(near_null_);
  const std::int64_t length = engine_.matrix().facts().cols;
  Probes probes(engine_, precision_);
  for (std::size_t start = 0; start < vectors.bytes(); start += length * precision_.bytes()) {
    const VectorAt vector{vectors.data() + start, length};
    const double factor = std::ldexp(1.0, -probes.exponent_of(probes.norm(vector)));
    engine_.passes().add_multiple(vector, 0, {factor, 0}, vector.data, nullptr);
  }
  return vectors;
}

bool KeptMultigrid::load(const NearNull& near_null) {
  if (!near_null) return !std::exchange(near_null_, {}).empty();
  const TypedArray& array = *near_null.array();
  const auto length = static_cast<std::size_t>(engine_.matrix().facts().cols);
  if (array.scalar != precision_.scalar) {
    refuse("the near-null vectors hold {}, but the solver {}: nothing is converted silently",
           to_string(array.scalar), to_string(precision_.scalar));
  }
  if (array.size == 0 || length == 0 || array.size % length != 0 ||
      array.size / length > multigrid::most_near_null) {
    refuse("the near-null vectors have {} elements in all, but must be from 1 to {} vectors of {}",
           array.size, multigrid::most_near_null, length);
  }
  if (array.data == nullptr) refuse("the near-null vectors are a null pointer");
  engine_.context().check_location(array.data, array.memory, "the array of near-null vectors");
  Allocator& memory = engine_.context().allocator();
  const auto copy = memory.copy_of(static_cast<const std::byte*>(array.data),
                                   static_cast<std::int64_t>(array.size * precision_.bytes()));
  std::vector<std::byte> bytes = memory.download(copy.data(), copy.size());
  if (bytes == near_null_) return false;
  const double norm = Probes(engine_, precision_).norm({copy.data(), static_cast<std::int64_t>(array.size)});
  if (norm == 0 || !std::isfinite(norm))
    refuse("the near-null vectors are all zeros, or hold a NaN or an infinity");
  near_null_ = std::move(bytes);
  return true;
}

void KeptMultigrid::outdate() {
  is_current_ = false;
  made_.most_nullity.reset();
}

void KeptMultigrid::give_up() { made_ = {}; }

}  // namespace warpsolve::detail
