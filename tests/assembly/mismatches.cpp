// Programs that must not compile. CMakeLists.txt chooses the case, and checks the compiler's message.
#include <warpsolve/assembly.hpp>

void use(warpsolve::HostAssembler& host, const std::vector<std::vector<float>>& buffers,
         std::vector<float>& packed) {
  host.pack(host.segments(buffers), packed);
#ifdef CASE_HOST_ARRAY_ON_DEVICE
  (void)warpsolve::DeviceAssembler().count_values(packed);
#elif defined(CASE_CONST_SOURCE_ZEROED)
  (void)host.take_from_dense(1, 1, buffers[0], 0.5);
#elif defined(CASE_PACKED_OF_OTHER_TYPE)
  host.pack(host.segments(buffers), std::vector<double>(3));
#elif defined(CASE_TEMPORARY_BUFFERS)
  (void)host.segments(std::vector<std::vector<float>>(3));
#endif
}
