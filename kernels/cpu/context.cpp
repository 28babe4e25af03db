#include "kernels/cpu/context.hpp"

#include <cstring>
#include <utility>

#include "kernels/core/errors.hpp"
#include "kernels/cpu/buffer.hpp"
#include "kernels/cpu/processor.hpp"

namespace warpsolve::detail::cpu {

void Allocator::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

void Allocator::clear(void* to, std::size_t bytes) const {
  if (bytes > 0) std::memset(to, 0, bytes);
}

void* Allocator::acquire(std::size_t bytes) { return allocate_bytes(bytes); }
void Allocator::release(void* data, std::size_t bytes) noexcept { free_bytes(data, bytes); }

std::string Context::name() const { return processor_name(); }

void Context::check_location(const void* /*data*/, Memory claimed, const char* operand) const {
  if (claimed == Memory::device) {
    refuse("{} is in device memory, but this solver runs on the CPU: make it with the cuda back end",
           operand);
  }
}

std::int64_t Context::exclusive_sum(std::int64_t* counts, std::int64_t size) {
  std::int64_t sum = 0;
  for (std::int64_t k = 0; k + 1 < size; ++k) sum += std::exchange(counts[k], sum);
  return counts[size - 1] = sum;
}

}  // namespace warpsolve::detail::cpu
