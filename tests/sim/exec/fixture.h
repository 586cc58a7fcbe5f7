#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "isa/text/text.h"
#include "sim/exec/numeric.h"

namespace wavesim::sim {

/// A launch of bare assembly, without arguments.
inline isa::Launch bare_launch(const std::string& text, int work_items = 64,
                               isa::Target target = isa::Target::gfx942) {
  return {std::make_shared<isa::Program>(isa::parse_program(text, target)), {1, 1, 1}, {work_items, 1, 1}};
}

/// A job whose kernel starts with the workgroup's id in s2 and the buffers' addresses in s[4:5], s[6:7] and
/// on.
inline isa::Job job_of(const std::string& text, std::vector<isa::Buffer> buffers, int workgroups = 1,
                       int work_items = 64, isa::Target target = isa::Target::gfx942) {
  isa::Program program = isa::parse_program(text, target);
  program.descriptor = {.lds_bytes = 4096,
                        .preload_sgpr = 4,
                        .preload_dwords = 2 * static_cast<int>(buffers.size()),
                        .workgroup_id_sgpr = {2, -1, -1}};
  isa::Launch launch = {std::make_shared<isa::Program>(program), {workgroups, 1, 1}, {work_items, 1, 1}};
  launch.arguments.resize(8 * buffers.size());
  for (int i = 0; i < std::ssize(buffers); ++i) {
    buffers[i].address = isa::buffer_address(i);
    std::memcpy(&launch.arguments[8 * i], &buffers[i].address, 8);
  }
  return {{launch}, buffers};
}

inline isa::Buffer buffer(const std::string& name, std::uint64_t bytes,
                          isa::Buffer::Role role = isa::Buffer::Role::input) {
  return {.name = name, .bytes = bytes, .role = role};
}

template <typename T>
std::span<T> as(std::vector<std::uint8_t>& bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// Each workgroup but the last waits for the next one's flag in the buffer at s[4:5], then raises its own.
inline std::string flag_chain(int workgroups) {
  return "s_lshl_b32 s10, s2, 2\n v_mov_b32 v1, s10\n s_cmp_eq_u32 s2, " + std::to_string(workgroups - 1) +
         R"(
      s_cbranch_scc1 raise
    spin:
      global_load_dword v2, v1, s[4:5] offset:4 sc1
      s_waitcnt vmcnt(0)
      v_readfirstlane_b32 s11, v2
      s_cmp_eq_u32 s11, 0
      s_cbranch_scc1 spin
    raise:
      v_mov_b32 v2, 1
      global_store_dword v1, v2, s[4:5] sc1
      s_endpgm)";
}

}  // namespace wavesim::sim
