#include "solver/driver/kept_inverse.hpp"

#include <cmath>
#include <utility>

#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/probes.hpp"

namespace warpsolve::detail {
namespace {

[[noreturn]] void refuse_matrix(const inverse::Target& target, std::int64_t nnz) {
  const std::string_view name = to_string(target.kind);
  if (nnz > default_block_entries) {
    refuse("the {} preconditioner takes at most {} entries: use block or diagonal", name,
           default_block_entries);
  }
  if (target.shape == Shape::any) {
    refuse("the {} preconditioner needs A^H A, which is too full or too near singular: use block or diagonal",
           name);
  }
  refuse("the {} preconditioner has no {}form for this matrix: use auto{}", name,
         target.shape == Shape::hermitian ? "definite " : "",
         target.shape == Shape::hermitian ? " for the method" : "");
}

}  // namespace

inverse::Inverse KeptInverse::prepare(const inverse::Target& target, const inverse::Limits& limits,
                                      const NearNull& near_null, double& seconds) {
  const std::int64_t size = engine_.matrix().facts().cols;
  if (target.node_size > 0 && size % target.node_size != 0)
    refuse("the block size is {}, which does not divide the matrix's {} unknowns", target.node_size, size);
  inverse::Target but_for_scale = target;
  but_for_scale.scale = target_.scale;
  if (load(near_null) || but_for_scale != target_) {
    made_ = {.ordering = made_.ordering};
    is_current_ = false;
  }
  const bool is_same = is_current_ && target == target_;
  const bool is_too_dear = target.kind == Preconditioner::ilu && made_.seconds > limits.most_seconds;
  if (is_same && limits.may_decline && (has_failed_ || is_too_dear)) return {};
  const bool can_be_bettered = target.kind == Preconditioner::ilu && !limits.may_decline &&
                               made_.seconds_for_complete < limits.most_seconds;
  if (is_same && !can_be_bettered && (is_held() || (limits.may_decline && made_.seconds == infinity)))
    return made_;

  const Stopwatch clock;
  is_current_ = has_failed_ = false;
  target_ = target;
  if (engine_.matrix().facts().nnz <= default_block_entries) made_ = set_up({target, limits});
  if (!is_held() && !limits.may_decline) refuse_matrix(target, engine_.matrix().facts().nnz);
  is_current_ = true;
  engine_.context().allocator().trim();
  seconds += clock.seconds();
  return made_;
}

inverse::Inverse KeptInverse::set_up(inverse::Request request) {
  const std::size_t vector_bytes = engine_.matrix().facts().cols * precision_.bytes();
  const bool is_multigrid = request.kind == Preconditioner::amg;
  for (const bool lean : {false, true}) {
    try {
      Buffer<std::byte> vectors;
      if (!near_null_.empty()) vectors = normalised_near_null();
      request.multigrid = {
          .near_null = vectors.data(),
          .near_null_count = near_null_.empty() ? 0 : static_cast<int>(near_null_.size() / vector_bytes),
          .lean = lean};
      return reporting_memory_errors(is_multigrid ? "setting up multigrid" : "factorising",
                                     [&] { return engine_.set_up(request, std::exchange(made_, {})); });
    } catch (const Error& error) {
      const bool is_last = lean || !is_multigrid;
      if (error.kind() != ErrorKind::memory || (is_last && !request.may_decline)) throw;
      if (is_last) break;
    }
  }
  return {};
}

/// Their squares must stay in range.
Buffer<std::byte> KeptInverse::normalised_near_null() {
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

bool KeptInverse::load(const NearNull& near_null) {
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

void KeptInverse::outdate() {
  is_current_ = false;
  made_.nullity = {};
}

void KeptInverse::give_up() {
  made_ = {};
  has_failed_ = true;
}

void KeptInverse::forgive() {
  if (std::exchange(has_failed_, false)) is_current_ = false;
}

}  // namespace warpsolve::detail
