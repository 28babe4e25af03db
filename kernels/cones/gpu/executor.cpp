// The host's side of a pass on the GPU: the plan's upload, and copies for arrays that are on the host.
#include "kernels/cones/executor.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cones/gpu/kernel.hpp"
#include "kernels/cones/gpu/scaling_values.hpp"
#include "kernels/cuda/cooperation.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/memory.hpp"

namespace warpsolve::detail::cones {
namespace {

using cuda::check;

template <class T>
class GpuExecutor final : public Executor<T> {
 public:
  GpuExecutor(const Partition& partition, const cuda::Gpu& gpu, cudaStream_t stream)
      : gpu_(gpu), length_(partition.length()), memory_(gpu.index, stream) {
    const cuda::DeviceScope scope(gpu_.index);
    grids_ = resident_grids<T>(gpu_.facts.multiprocessors);
    const auto [smallest, largest] = std::ranges::minmax(grids_, {}, &Grid::blocks);
    const Plan plan = make_plan(partition, cuda::holds_cooperative_grid(gpu_, stream) ? smallest.blocks : 1);
    const std::int64_t tasks = std::ssize(plan.slices) / block_warps;
    const std::int64_t work = std::max(tasks, ceil_div(plan.tile_count, block_warps));
    for (Grid& grid : grids_) {
      grid.blocks = static_cast<int>(std::clamp<std::int64_t>(work, 1, grid.blocks));
      if (plan.most_parts > 1) grid.start = Start::cooperative;
    }

    tiles_ = memory_.upload(plan.tiles);
    places_ = memory_.upload(plan.places);
    slices_ = memory_.upload(plan.slices);
    exchange_ = memory_.uninitialised<ExchangeSlot>(2 * plan.shared_tasks + largest.blocks);
    check(cudaMemsetAsync(exchange_.data(), 0xff, exchange_.bytes(), stream), "clearing memory");
    scratch_ = memory_.zeroed<double>(1);
    void* pinned = nullptr;
    check(cudaHostAlloc(&pinned, steps_per_pass * sizeof(double), cudaHostAllocMapped),
          "allocating pinned memory");
    host_result_.reset(pinned);
    plan_ = {.cone_count = partition.count(),
             .tile_count = plan.tile_count,
             .task_count = tasks,
             .even = plan.even,
             .tiles = tiles_.data(),
             .places = places_.data(),
             .slices = slices_.data(),
             .part_sums = exchange_.data(),
             .cone_sums = exchange_.data() + plan.shared_tasks,
             .tallies = exchange_.data() + 2 * plan.shared_tasks};
    memory_.wait();
  }

  ~GpuExecutor() override { memory_.leave_stream(); }

  void run(int formula, const Request<T>& request) override {
    const cuda::DeviceScope scope(gpu_.index);
    const auto& [in, out, values, result, parameters] = request;
    // An output takes the place of an input's copy, since a pass may work in place.
    const Pass<T> pass{{reach(in[0], copies_[0]), reach(in[1], copies_[1])},
                       {reach(out[0], copies_[0]), reach(out[1], copies_[1])},
                       reach(values, copies_[2]),
                       on_host(result) ? host_result_.get() : result.data,
                       parameters};
    bool must_wait = on_host(result);
    const auto transfer = [&](const auto& operand, T* to, const T* from) {
      if (!on_host(operand)) return;
      memory_.copy(to, from, operand.size * sizeof(T));
      must_wait = true;
    };
    for (int k = 0; k < 2; ++k) transfer(in[k], copies_[k].data(), in[k].data);
    launch_formula(formula, pass, plan_, grids_[formula], memory_.stream());
    for (int k = 0; k < 2; ++k) transfer(out[k], out[k].data, pass.out[k]);
    transfer(values, values.data, pass.values);
    if (must_wait) memory_.wait();
    if (on_host(result)) std::memcpy(result.data, host_result_.get(), result.size);
  }

  void copy(Operand<T> to, Operand<const T> from) override {
    if (from.data == to.data) return;
    if (from.data == nullptr && on_host(to)) {
      std::fill_n(to.data, to.size, T{});
    } else if (from.data == nullptr) {
      memory_.clear(to.data, to.size * sizeof(T));
    } else {
      memory_.copy(to.data, from.data, to.size * sizeof(T));
      if (on_host(to) || on_host(from)) memory_.wait();
    }
  }

  Operand<T> image() override {
    memory_.grow(image_, length_);
    return {image_.data(), static_cast<std::size_t>(length_), Memory::device};
  }

  void scaling_values(std::span<const ScalingEntry> entries, Operand<const T> scaling,
                      Operand<T> values) override {
    const cuda::DeviceScope scope(gpu_.index);
    if (entries_.data() == nullptr) entries_ = memory_.copy_of(entries.data(), std::ssize(entries));
    T* const reached = reach(values, copies_[3]);
    const T* const given = reach(scaling, copies_[0]);
    if (on_host(scaling)) copy({copies_[0].data(), scaling.size, Memory::device}, scaling);
    launch_scaling_values({entries_.data(), entries.size()}, given, image_.data(), reached, memory_.stream());
    copy(values, {reached, values.size, Memory::device});
  }

  void check_memory(const void* data, Memory claimed, const char* name) const override {
    cuda::check_location(data, claimed, name, gpu_);
  }

  Operand<double> scratch() override { return {scratch_.data(), 1, Memory::device}; }
  [[nodiscard]] std::string device_name() const override { return gpu_.name; }

 private:
  static bool on_host(const auto& operand) {
    return operand.data != nullptr && operand.memory == Memory::host;
  }

  /// Where the kernel finds the array. Room for a copy is allocated at first need.
  template <class Element>
  Element* reach(const Operand<Element>& operand, Buffer<T>& copy) {
    if (!on_host(operand)) return operand.data;
    if (copy.data() == nullptr) copy = memory_.uninitialised<T>(static_cast<std::int64_t>(operand.size));
    return copy.data();
  }

  const cuda::Gpu& gpu_;
  std::int64_t length_;
  cuda::Allocator memory_;
  std::vector<Grid> grids_;  ///< For each formula.
  Buffer<Tile> tiles_;
  Buffer<std::uint8_t> places_;
  Buffer<Slice> slices_;
  Buffer<ExchangeSlot> exchange_;
  Buffer<double> scratch_;
  std::array<Buffer<T>, 4> copies_;
  Buffer<T> image_;
  Buffer<ScalingEntry> entries_;
  cuda::Owned<void*, cudaFreeHost> host_result_;  ///< The kernel writes here itself, which saves a copy.
  DevicePlan plan_{};
};

}  // namespace

template <class T>
std::unique_ptr<Executor<T>> make_gpu_executor(const Partition& partition, std::optional<int> device,
                                               cudaStream_t stream) {
  return std::make_unique<GpuExecutor<T>>(partition, cuda::find_gpu(device), stream);
}

template std::unique_ptr<Executor<float>> make_gpu_executor(const Partition&, std::optional<int>,
                                                            cudaStream_t);
template std::unique_ptr<Executor<double>> make_gpu_executor(const Partition&, std::optional<int>,
                                                             cudaStream_t);

}  // namespace warpsolve::detail::cones
