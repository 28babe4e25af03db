#include "kernels/mpi/communicator.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <numeric>

#include "kernels/core/errors.hpp"
#include "kernels/core/thread_pool.hpp"

namespace warpsolve::detail::mpi {
namespace {

/// What check() throws: every rank knows of it already.
struct SharedFailure : Error {
  using Error::Error;
};

struct Notice {
  ErrorKind kind;
  std::array<char, 2048> message;
};

template <class Real>
void reduce(Real* values, std::size_t count, MPI_Op operation, MPI_Comm handle) {
  constexpr std::size_t most = 1 << 30;  // MPI counts in ints.
  for (std::size_t done = 0; done < count; done += most) {
    MPI_Allreduce(MPI_IN_PLACE, values + done, static_cast<int>(std::min(most, count - done)),
                  sizeof(Real) == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE, operation, handle);
  }
}

bool is_running() {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started != 0 && finished == 0;
}

}  // namespace

Communicator::Communicator(MPI_Comm given) {
  if (!is_running()) refuse("MPI is not running: call MPI_Init first");
  if (given == MPI_COMM_NULL) refuse("the communicator is MPI_COMM_NULL");
  MPI_Comm_dup(given, &handle_);
  MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(handle_, &index);
  MPI_Comm_size(handle_, &count);
  split = true;
  survey_node();
}

Communicator::~Communicator() {
  if (is_running()) MPI_Comm_free(&handle_);
}

void Communicator::survey_node() {
  MPI_Comm node = MPI_COMM_NULL;
  int neighbours = 1;
  MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, index, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &node_index);
  MPI_Comm_size(node, &neighbours);
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  MPI_Allreduce(MPI_IN_PLACE, &allowed, sizeof allowed, MPI_BYTE, MPI_BOR, node);
  MPI_Comm_free(&node);
  cores = std::clamp(CPU_COUNT(&allowed) / neighbours, 1, available_cores());
}

void Communicator::meet(const Error* own) {
  // The first rank that has failed, and whether all have.
  std::array<int, 2> least{own != nullptr ? index : count, own != nullptr ? 1 : 0};
  MPI_Allreduce(MPI_IN_PLACE, least.data(), 2, MPI_INT, MPI_MIN, handle_);
  const auto [first, all] = least;
  if (first == count) return;
  Notice notice{};
  if (own != nullptr) {
    notice.kind = own->kind();
    std::snprintf(notice.message.data(), notice.message.size(), "%s", own->what());
  }
  MPI_Bcast(&notice, sizeof notice, MPI_BYTE, first, handle_);
  const std::string where = all != 0 ? "" : fmt::format("rank {}: ", first);
  throw SharedFailure(notice.kind, where + notice.message.data());
}

void Communicator::check() { meet(nullptr); }

void Communicator::share_failure() {
  const auto tell = [&](const Error& error) {
    if (stranded) {
      std::fprintf(stderr, "warpsolve: error: rank %d: %s\n", index, error.what());
      MPI_Abort(handle_, 3);
    }
    meet(&error);
  };
  // A caller's own exception goes on as it is, here, and as an Error on the other ranks.
  bool foreign = false;
  try {
    try {
      throw;
    } catch (const SharedFailure&) {
      throw;
    } catch (const Error& error) {
      tell(error);
    } catch (const std::bad_alloc&) {
      tell({ErrorKind::memory, "out of host memory"});
    } catch (const std::exception& error) {
      foreign = true;
      tell({ErrorKind::invalid_input, error.what()});
    } catch (...) {
      foreign = true;
      tell({ErrorKind::invalid_input, "a callback threw an exception"});
    }
  } catch (const SharedFailure& shared) {
    // Every rank has now failed, and an outer together() may meet on that afresh.
    if (!foreign) throw Error(shared.kind(), shared.what());
  }
}

void Communicator::sum(std::span<double> values) {
  check();
  reduce(values.data(), values.size(), MPI_SUM, handle_);
}

void Communicator::maximise(std::span<double> values) {
  check();
  reduce(values.data(), values.size(), MPI_MAX, handle_);
}

void Communicator::sum_queued(void* reals, std::size_t length, bool single, Stream stream) {
  if (device_sum) {
    device_sum(reals, length, single, stream);
  } else {
    sum_on_host(reals, length, single);
  }
}

void Communicator::sum_on_host(void* reals, std::size_t length, bool single) const {
  if (single) {
    reduce(static_cast<float*>(reals), length, MPI_SUM, handle_);
  } else {
    reduce(static_cast<double*>(reals), length, MPI_SUM, handle_);
  }
}

std::int64_t Communicator::sum_before(std::int64_t value) {
  const std::vector<std::int64_t> all = gather(value);
  return std::accumulate(all.begin(), all.begin() + index, std::int64_t{0});
}

Communicator::Traffic Communicator::plan_traffic(std::span<const std::int64_t> sent) {
  std::vector<std::int64_t> received(count);
  check();
  MPI_Alltoall(sent.data(), 1, MPI_INT64_T, received.data(), 1, MPI_INT64_T, handle_);
  const auto lay_out = [](std::span<const std::int64_t> wide, std::vector<int>& each,
                          std::vector<int>& before) {
    std::int64_t total = 0;
    for (const std::int64_t items : wide) {
      if (total + items > std::numeric_limits<int>::max())
        refuse("one rank's share is over {} entries: use more ranks", std::numeric_limits<int>::max());
      each.push_back(static_cast<int>(items));
      before.push_back(static_cast<int>(total));
      total += items;
    }
    return static_cast<std::size_t>(total);
  };
  Traffic traffic;
  lay_out(sent, traffic.sent, traffic.sent_before);
  traffic.total_received = lay_out(received, traffic.received, traffic.received_before);
  return traffic;
}

void Communicator::exchange(const void* items, void* received, std::size_t width, const Traffic& traffic) {
  check();
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(width), MPI_BYTE, &item);
  MPI_Type_commit(&item);
  MPI_Alltoallv(items, traffic.sent.data(), traffic.sent_before.data(), item, received,
                traffic.received.data(), traffic.received_before.data(), item, handle_);
  MPI_Type_free(&item);
}

}  // namespace warpsolve::detail::mpi
