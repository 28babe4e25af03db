#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/core/ranks.hpp"

namespace warpsolve::detail::mpi {

/// Ranks over a private copy of the caller's communicator. Making one, and every call, is collective.
class Communicator final : public Ranks {
 public:
  using DeviceSum = std::function<void(void* reals, std::size_t count, bool single, Stream stream)>;

  explicit Communicator(MPI_Comm given);
  ~Communicator() override;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  void check() override;
  void share_failure() override;
  void sum(std::span<double> values) override;
  void maximise(std::span<double> values) override;
  void sum_queued(void* reals, std::size_t length, bool single, Stream stream) override;

  /// Like sum_queued(), for host memory whatever the executor's is.
  void sum_on_host(void* reals, std::size_t length, bool single) const;
  /// The sum over the ranks before this one.
  std::int64_t sum_before(std::int64_t value);
  /// Every rank's, in order.
  template <class Plain>
  std::vector<Plain> gather(const Plain& own) {
    std::vector<Plain> all(count);
    check();
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, handle_);
    return all;
  }

  /// How many items this rank sends to each, and gets from each.
  struct Traffic {
    std::vector<int> sent, sent_before, received, received_before;
    std::size_t total_received = 0;
  };
  Traffic plan_traffic(std::span<const std::int64_t> sent);
  /// `items` are in the order of their receivers, and the result in that of their senders.
  template <class Plain>
  std::vector<Plain> exchange(const std::vector<Plain>& items, const Traffic& traffic) {
    std::vector<Plain> received(traffic.total_received);
    exchange(items.data(), received.data(), sizeof(Plain), traffic);
    return received;
  }

  /// Among the ranks on this machine.
  int node_index = 0;
  /// This rank's share of the cores that those may use.
  int cores = 1;
  /// Set where the executor is a GPU.
  DeviceSum device_sum;

 private:
  void survey_node();
  void exchange(const void* items, void* received, std::size_t width, const Traffic& traffic);
  /// Throws the first failure, if there is one.
  void meet(const Error* own);

  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace warpsolve::detail::mpi
