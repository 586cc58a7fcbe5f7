// The layouts are those of LLVM's "User Guide for AMDGPU Backend".
#include "isa/loader/code_object.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "isa/loader/llvm.h"
#include "isa/tables/features.h"
#include "support/error.h"
#include "support/integers.h"

namespace wavesim::isa {
namespace {

[[noreturn]] void damaged(std::string_view part) {
  fail("the code object is truncated or damaged: cannot read {}", part);
}

/// The 64 bytes of the symbol "<kernel>.kd".
struct RawDescriptor {
  std::uint32_t lds_bytes, scratch_bytes, kernarg_bytes, reserved0;
  std::int64_t entry_offset;
  std::array<std::uint32_t, 5> reserved1;
  std::uint32_t rsrc3, rsrc1, rsrc2;
  std::uint16_t properties, preload;
  std::uint32_t reserved2;
};
static_assert(sizeof(RawDescriptor) == 64);

int field(std::uint32_t word, int first, int count = 1) {
  return static_cast<int>(word >> first & ((1U << count) - 1));
}

int checked_size(std::uint64_t bytes) {
  constexpr std::uint64_t kMostBytes = 1 << 24;
  if (bytes > kMostBytes) damaged("a kernel's sizes");
  return static_cast<int>(bytes);
}

/// Enabled values are packed from s0: first the user SGPRs, then those that the dispatcher sets.
/// Returns the first SGPR that gets no value.
int assign_entry_sgprs(const RawDescriptor& raw, Target target, Descriptor& descriptor) {
  int next = 0;
  const auto take = [&](int enabled, int count) {
    return enabled != 0 ? std::exchange(next, next + count) : -1;
  };
  const auto user = [&](int bit, int count) { return take(field(raw.properties, bit), count); };
  descriptor.scratch_descriptor_sgpr = user(0, 4);
  descriptor.dispatch_packet_sgpr = user(1, 2);
  user(2, 2);  // queue
  descriptor.kernarg_sgpr = user(3, 2);
  user(4, 2);  // dispatch id
  user(5, 2);  // flat scratch
  user(6, 1);  // scratch size
  descriptor.preload_dwords = field(raw.preload, 0, 7);
  descriptor.preload_first_dword = field(raw.preload, 7, 9);
  descriptor.preload_sgpr = take(descriptor.preload_dwords, descriptor.preload_dwords);
  if (next > 32) damaged("a kernel's user SGPRs");

  // In a damaged descriptor, the ids are taken to lie where compilers put them: after the enabled user SGPRs,
  // and always with the first.
  const bool sound = descriptor.damage.empty();
  const int user_end = next;
  if (sound) next = field(raw.rsrc2, 1, 5);
  const bool leaves_gap = user_end < next;
  for (int axis = 0; axis < 3; ++axis)
    descriptor.workgroup_id_sgpr[axis] = take(!sound && axis == 0 ? 1 : field(raw.rsrc2, 7 + axis), 1);
  take(field(raw.rsrc2, 10), 1);  // workgroup information
  if (!feature::kArchitectedFlatScratch.on(target))
    descriptor.scratch_offset_sgpr = take(field(raw.rsrc2, 0), 1);
  descriptor.entry_sgprs = next;
  return leaves_gap ? user_end : next;
}

/// What no assembler writes, but a patch of the binary can leave behind.
std::string damage_of(const RawDescriptor& raw, Target target) {
  const int granted = 8 * (field(raw.rsrc1, 0, 6) + 1), first_agpr = 4 * (field(raw.rsrc3, 0, 6) + 1);
  if (feature::kUnifiedRegisterFile.on(target) && first_agpr > granted)
    return fmt::format("it grants {} vector registers in all, yet counts {} VGPRs among them", granted,
                       first_agpr);
  constexpr std::uint32_t kSetByDispatcher = 0x03500c00;  // priority, privilege, debugging and bulky
  if ((raw.rsrc1 & kSetByDispatcher) != 0)
    return fmt::format("its COMPUTE_PGM_RSRC1, {:#x}, has bits set that must be 0", raw.rsrc1);
  return {};
}

Descriptor decode_descriptor(const RawDescriptor& raw, Target target) {
  Descriptor descriptor{.lds_bytes = checked_size(raw.lds_bytes),
                        .scratch_bytes = checked_size(raw.scratch_bytes),
                        .kernarg_bytes = checked_size(raw.kernarg_bytes),
                        .work_item_axes = std::min(3, field(raw.rsrc2, 11, 2) + 1),
                        .enables_scratch = field(raw.rsrc2, 0) != 0,
                        .has_dynamic_stack = field(raw.properties, 11) != 0};
  const int granules = field(raw.rsrc1, 0, 6) + 1;
  if (!feature::kUnifiedRegisterFile.on(target)) {
    descriptor.vgprs = descriptor.agprs = 4 * granules;
  } else {
    descriptor.vgprs = std::min(8 * granules, 4 * (field(raw.rsrc3, 0, 6) + 1));
    descriptor.agprs = 8 * granules - descriptor.vgprs;
  }
  descriptor.sgprs = 8 * (field(raw.rsrc1, 6, 4) + 1);
  descriptor.damage = damage_of(raw, target);
  if (!descriptor.damage.empty()) {  // Only the metadata can tell.
    descriptor.vgprs = 0;
    descriptor.enables_scratch = true;
  }
  return descriptor;
}

/// The library's reader recurses without a limit, so deep nesting has to be refused before it builds
/// anything.
class DepthCheck final : public nlohmann::json::json_sax_t {
 public:
  bool start_object(std::size_t /*size*/) override { return ++depth_ <= kMostDepth; }
  bool start_array(std::size_t /*size*/) override { return ++depth_ <= kMostDepth; }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool parse_error(std::size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }

 private:
  static constexpr int kMostDepth = 64;
  int depth_ = 0;
};

nlohmann::json parse_metadata(std::string_view bytes) {
  DepthCheck check;
  if (!nlohmann::json::sax_parse(bytes, &check, nlohmann::json::input_format_t::msgpack, /*strict=*/false))
    damaged("its metadata");
  return nlohmann::json::from_msgpack(bytes, /*strict=*/false);
}

void apply_metadata(const nlohmann::json& kernel, Target target, Descriptor& descriptor) {
  const auto size = [](const nlohmann::json& object, const char* key, int absent) {
    return checked_size(object.value<std::uint64_t>(key, absent));
  };
  descriptor.max_workgroup_size = std::clamp(size(kernel, ".max_flat_workgroup_size", 1024), 1, 1024);
  descriptor.kernarg_bytes = std::max(descriptor.kernarg_bytes, size(kernel, ".kernarg_segment_size", 0));
  if (kernel.contains(".vgpr_spill_count") || kernel.contains(".sgpr_spill_count"))
    descriptor.spills = {size(kernel, ".vgpr_spill_count", 0), size(kernel, ".sgpr_spill_count", 0)};
  if (!descriptor.damage.empty()) {
    const int all = size(kernel, ".vgpr_count", 0);
    descriptor.agprs = size(kernel, ".agpr_count", 0);
    descriptor.vgprs = feature::kUnifiedRegisterFile.on(target) ? round_up(all, 8) - descriptor.agprs : all;
    descriptor.sgprs = size(kernel, ".sgpr_count", 0);
    if (std::max(descriptor.vgprs, descriptor.agprs) > 256 || descriptor.vgprs < 0) damaged("its metadata");
  }
  for (const nlohmann::json& argument : kernel.value(".args", nlohmann::json::array())) {
    descriptor.arguments.push_back({argument.value(".name", ""), argument.value(".value_kind", ""),
                                    size(argument, ".offset", 0), size(argument, ".size", 0)});
    descriptor.kernarg_bytes = std::max(
        descriptor.kernarg_bytes, descriptor.arguments.back().offset + descriptor.arguments.back().bytes);
  }
}

std::string_view processor_of(std::uint32_t flags) {
  constexpr std::pair<std::uint32_t, std::string_view> kProcessors[] = {
      {0x30, "gfx908"}, {0x3f, "gfx90a"}, {0x40, "gfx940"},        {0x4b, "gfx941"},
      {0x4c, "gfx942"}, {0x4f, "gfx950"}, {0x5f, "gfx9-4-generic"}};
  for (const auto& [code, processor] : kProcessors) {
    if (code == (flags & 0xff)) return processor;
  }
  return "another GPU";
}

class ElfReader {
 public:
  explicit ElfReader(std::string& bytes) : elf_(open(bytes), elf_end) {
    if (elf_ == nullptr || gelf_getehdr(elf_.get(), &header_) == nullptr) damaged("its header");
    if (header_.e_machine != EM_AMDGPU) {
      fail(
          "this ELF file is not for an AMD GPU; take the GPU code out of a HIP program with "
          "'llvm-objcopy --dump-section .hip_fatbin=kernels.co PROGRAM /dev/null'");
    }
    for (Elf_Scn* scn = nullptr; (scn = elf_nextscn(elf_.get(), scn)) != nullptr;) {
      Section& section = sections_.emplace_back();
      if (gelf_getshdr(scn, &section.header) == nullptr) damaged("a section header");
      section.data = elf_getdata(scn, nullptr);
      if (section.data == nullptr && section.header.sh_size > 0) damaged("a section");
    }
    if (sections_.empty()) damaged("its sections");
  }

  const GElf_Ehdr& header() const { return header_; }

  void read_into(CodeObject& object) const {
    for (const Section& section : sections_) {
      const GElf_Shdr& header = section.header;
      if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) read_symbols(section, object);
      if (header.sh_type == SHT_PROGBITS && (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC) {
        object.constants.push_back({static_cast<std::int64_t>(header.sh_addr), std::string(section.bytes())});
      }
      object.has_lines = object.has_lines || text_at(header_.e_shstrndx, header.sh_name) == ".debug_line";
    }
    if (object.kernels.empty()) {
      const auto code = std::ranges::find_if(sections_, &Section::is_code);
      if (code == sections_.end())
        fail(
            "it holds no code; HIP source needs a __global__ function, and a template needs an "
            "instantiation");
      object.kernels.push_back(
          {.name = {}, .begin = code->header.sh_addr, .end = code->end(), .descriptor = {}});
      object.functions.clear();
    }
    delimit(object);
    for (const Section& section : sections_) {
      if (section.header.sh_type == SHT_NOTE) read_notes(section, object);
    }
  }

 private:
  struct Section {
    GElf_Shdr header{};
    Elf_Data* data = nullptr;

    std::string_view bytes() const {
      return data == nullptr || data->d_buf == nullptr
                 ? ""
                 : std::string_view(static_cast<const char*>(data->d_buf), data->d_size);
    }
    bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0 && !bytes().empty(); }
    std::uint64_t end() const { return header.sh_addr + bytes().size(); }
  };

  static Elf* open(std::string& bytes) {
    elf_version(EV_CURRENT);
    return elf_memory(bytes.data(), bytes.size());
  }

  std::string_view text_at(std::size_t section, std::size_t offset) const {
    const char* text = elf_strptr(elf_.get(), section, offset);
    return text == nullptr ? "" : text;
  }

  const Section& section_with(std::uint64_t address, std::size_t bytes, std::string_view what) const {
    for (const Section& section : sections_) {
      const bool inside =
          address >= section.header.sh_addr && address < section.end() && bytes <= section.end() - address;
      if (inside && (section.header.sh_flags & SHF_ALLOC) != 0) return section;
    }
    damaged(what);
  }

  void read_symbols(const Section& table, CodeObject& object) const {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table.data, i, &symbol) != nullptr; ++i) {
      const std::string_view name = text_at(table.header.sh_link, symbol.st_name);
      const std::uint64_t address = symbol.st_value;
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
        object.functions.push_back({.name = std::string(name), .begin = address});
      if (!name.ends_with(".kd")) continue;
      RawDescriptor raw{};
      const Section& section = section_with(address, sizeof raw, "a kernel descriptor");
      std::memcpy(&raw, &section.bytes()[address - section.header.sh_addr], sizeof raw);
      CodeObject::Function kernel{.name = std::string(name.substr(0, name.size() - 3)),
                                  .begin = address + raw.entry_offset,
                                  .descriptor = decode_descriptor(raw, object.target)};
      kernel.first_unset_sgpr = assign_entry_sgprs(raw, object.target, *kernel.descriptor);
      object.kernels.push_back(std::move(kernel));
    }
  }

  /// Hand-written kernels often have no size, so each function reaches to the next.
  void delimit(CodeObject& object) const {
    using Function = CodeObject::Function;
    std::map<std::uint64_t, bool> is_kernel;
    for (const Function& kernel : object.kernels) is_kernel[kernel.begin] = true;
    std::erase_if(object.functions,
                  [&](const Function& function) { return !is_kernel.emplace(function.begin, false).second; });
    for (std::vector<Function>* list : {&object.kernels, &object.functions}) {
      std::ranges::sort(*list, {},
                        [](const Function& function) { return std::tie(function.begin, function.name); });
      list->erase(std::ranges::unique(*list, {}, &Function::name).begin(), list->end());
      for (Function& function : *list) {
        function.end = section_with(function.begin, 4, "a kernel's code").end();
        if (const auto next = is_kernel.upper_bound(function.begin); next != is_kernel.end())
          function.end = std::min(function.end, next->first);
      }
    }
  }

  static void read_notes(const Section& notes, CodeObject& object) {
    constexpr GElf_Word kMetadataNote = 32;
    std::map<std::string, Descriptor*> by_symbol;
    for (CodeObject::Function& kernel : object.kernels) {
      if (kernel.descriptor) by_symbol[kernel.name + ".kd"] = &*kernel.descriptor;
    }
    GElf_Nhdr note;
    std::size_t name_at = 0, content_at = 0;
    for (std::size_t at = 0; (at = gelf_getnote(notes.data, at, &note, &name_at, &content_at)) > 0;) {
      if (note.n_type != kMetadataNote) continue;
      try {
        const nlohmann::json metadata = parse_metadata(notes.bytes().substr(content_at, note.n_descsz));
        for (const nlohmann::json& kernel : metadata.at("amdhsa.kernels")) {
          const auto found = by_symbol.find(kernel.value(".symbol", ""));
          if (found != by_symbol.end()) apply_metadata(kernel, object.target, *found->second);
        }
      } catch (const nlohmann::json::exception&) {
        damaged("its metadata");
      }
    }
  }

  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  GElf_Ehdr header_{};
  std::vector<Section> sections_;
};

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

Target agreed_target(std::string_view named, std::optional<Target> wanted) {
  if (named.starts_with("gfx9-4-generic")) {
    const bool runs = wanted && feature::kRunsGfx94Generic.on(*wanted);
    return agreed_target(name(runs ? *wanted : kLikeliestTargets.front()), wanted);
  }
  const std::optional<Target> target = find_target(named);
  if (!target) fail("the code is for {}; only gfx908, gfx90a, gfx942 and gfx950 are modelled", named);
  if (wanted && wanted != target) {
    fail("the code is for {}, but the device is {}; choose another device, or build for this one",
         name(*target), name(*wanted));
  }
  return *target;
}

CodeObject read_code_object(std::string bytes, std::optional<Target> wanted) {
  const ElfReader reader(bytes);
  CodeObject object;
  object.target = agreed_target(processor_of(reader.header().e_flags), wanted);
  if (reader.header().e_type == ET_REL) return read_code_object(link_object(bytes), wanted);
  reader.read_into(object);
  object.bytes = std::move(bytes);
  return object;
}

}  // namespace wavesim::isa
