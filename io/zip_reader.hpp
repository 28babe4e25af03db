#pragma once

#include <memory>
#include <vector>

#include "io/input_file.hpp"
#include "io/zip_format.hpp"

namespace warpsolve::detail {

/// Refuses an archive that is cut off or encrypted, or that would expand past the limit.
std::vector<ZipMember> list_members(InputFile& archive);

/// Checks the member's length and checksum when its last byte is read. Threads may each read one.
std::unique_ptr<ByteSource> open_member(std::shared_ptr<const InputFile> archive, const ZipMember& member);

}  // namespace warpsolve::detail
