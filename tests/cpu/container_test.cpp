#include "kernels/core/container.hpp"

#include <cmath>

#include "tests/io/scratch.hpp"

namespace warpsolve::detail {
namespace {

class Container : public testing::FileTest {
 protected:
  void write(const std::string& path, const char* line) {
    std::filesystem::create_directories((folder / path).parent_path());
    std::ofstream(folder / path) << line << '\n';
  }
};

TEST_F(Container, TheTightestGroupCountsInVersion2) {
  write("proc/self/cgroup", "0::/pod/job");
  write("sys/fs/cgroup/pod/job/cpu.max", "max 100000");
  write("sys/fs/cgroup/pod/job/memory.max", "1000000");
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000");
  write("sys/fs/cgroup/pod/memory.max", "max");
  write("sys/fs/cgroup/memory.max", "3000000");
  const ContainerLimits limits = read_container_limits(folder);
  EXPECT_EQ(limits.cores, 2.5);
  EXPECT_EQ(limits.memory_bytes, 1e6);
}

// A container sees its own group at the mount, under a path that is the host's.
TEST_F(Container, Version1HasAMountForEachController) {
  write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912");
  EXPECT_EQ(read_container_limits(folder).cores, 2);
  EXPECT_EQ(read_container_limits(folder).memory_bytes, 0x1p29);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_TRUE(std::isinf(read_container_limits(folder).cores));
}

TEST_F(Container, NoGroupsAreNoLimits) {
  EXPECT_TRUE(std::isinf(read_container_limits(folder).cores));
  EXPECT_TRUE(std::isinf(read_container_limits(folder).memory_bytes));
}

}  // namespace
}  // namespace warpsolve::detail
