#include "kernels/cpu/huge_pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>
#include <span>
#include <vector>

namespace warpsolve::detail::cpu {
namespace {

using Run = std::span<std::byte>;

void unmap(Run run) {
  if (!run.empty()) munmap(run.data(), run.size());
}

struct Spare {
  static constexpr std::size_t most_runs = 256;

  std::mutex mutex;
  std::vector<Run> runs;  ///< No two touch.

  /// From the shortest run that is long enough, or null.
  std::byte* take(std::size_t bytes) {
    std::ranges::sort(runs, {}, &Run::size);
    const auto run = std::ranges::lower_bound(runs, bytes, {}, &Run::size);
    if (run == runs.end()) return nullptr;
    std::byte* const start = run->data();
    *run = run->subspan(bytes);
    if (run->empty()) runs.erase(run);
    return start;
  }

  void add(Run run) {
    std::erase_if(runs, [&](Run other) {
      if (other.data() + other.size() != run.data() && run.data() + run.size() != other.data()) return false;
      run = {std::min(run.data(), other.data()), run.size() + other.size()};
      return true;
    });
    runs.push_back(run);
  }

  /// Moves pages into a new mapping, so that they need not be cleared again, and reuse never raises the peak.
  /// One at a time, since a run may span mappings.
  void move_into(Run fresh) {
    for (; !fresh.empty() && !runs.empty(); fresh = fresh.subspan(huge_page)) {
      const Run page = runs.front().first(huge_page);
      if (mremap(page.data(), huge_page, huge_page, MREMAP_MAYMOVE | MREMAP_FIXED, fresh.data()) ==
          MAP_FAILED)
        return;
      runs.front() = runs.front().subspan(huge_page);
      if (runs.front().empty()) runs.erase(runs.begin());
    }
  }
};

thread_local int reuses = 0;

/// Never destroyed, since a static Solver may outlive it.
Spare& spare() {
  static Spare& the_one = *new Spare;
  return the_one;
}

}  // namespace

std::byte* take_pages(std::size_t bytes) {
  const std::scoped_lock lock(spare().mutex);
  if (std::byte* const start = spare().take(bytes)) return start;
  void* const mapped =
      mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const Run all(static_cast<std::byte*>(mapped), bytes + huge_page);
  const std::size_t before = huge_page - reinterpret_cast<std::uintptr_t>(mapped) % huge_page;
  unmap(all.first(before));
  unmap(all.subspan(before + bytes));
  madvise(&all[before], bytes, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  spare().move_into(all.subspan(before, bytes));
  return &all[before];
}

void return_pages(std::byte* start, std::size_t bytes) noexcept {
  const std::scoped_lock lock(spare().mutex);
  if (reuses > 0 && spare().runs.size() < Spare::most_runs) {
    spare().add({start, bytes});
  } else {
    unmap({start, bytes});
  }
}

PageReuse::PageReuse() {
  const std::scoped_lock lock(spare().mutex);
  spare().runs.reserve(Spare::most_runs);
  ++reuses;
}

PageReuse::~PageReuse() {
  const std::scoped_lock lock(spare().mutex);
  --reuses;
  std::ranges::for_each(spare().runs, unmap);
  spare().runs.clear();
}

}  // namespace warpsolve::detail::cpu
