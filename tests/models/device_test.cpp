#include "models/device.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/chip.h"
#include "models/clock.h"
#include "models/occupancy.h"
#include "support/files.h"
#include "tests/support/expect_error.h"

namespace wavesim::models {
namespace {

TEST(Device, EveryNumberOfEveryDeviceHasASource) {
  ASSERT_EQ(device_names().size(), 9);
  for (const std::string& name : device_names()) {
    const Device device = load_device(name);
    EXPECT_EQ(device.name(), name);
    for (const ParameterValue& setting : device.settings()) {
      EXPECT_FALSE(setting.source.empty()) << name << " " << setting.parameter.path;
    }
  }
}

TEST(Device, TakesTheUsualSpellings) {
  for (const char* spelling : {"MI300X", "gfx942", "gfx942:sramecc+:xnack-", "AMD Instinct MI300X"}) {
    EXPECT_EQ(load_device(spelling).name(), "mi300x");
  }
  EXPECT_INPUT_ERROR(load_device("mi300y"), "did you mean");
  EXPECT_INPUT_ERROR(load_device("no/such.json"), "no/such.json");
}

TEST(Device, APrintedDeviceLoadsAfterAnEdit) {
  Json document = load_device("mi300x").document();
  document["clock"]["peak_mhz"]["value"] = 1900;
  document["resources"]["compute_units"] = 152;
  const TempDir folder;
  const Device edited = load_device(folder.write("mine.json", document.dump(2)).string());
  EXPECT_EQ(edited.chip().peak_mhz, 1900);
  EXPECT_EQ(edited.resources().compute_units, 152);
  EXPECT_EQ(edited.target(), isa::Target::gfx942);
}

TEST(Device, AFileMayStateOnlyWhatDiffersFromItsBase) {
  const Device device(parse_json(R"({"base": "MI300X", "Power": {"limit_watts": 600}})"));
  EXPECT_EQ(device.chip().power.limit_watts, 600);
  EXPECT_EQ(device.setting("power.limit_watts").source, "");
  EXPECT_EQ(device.resources().compute_units, 304);
}

TEST(Device, WithChangesOnlyTheCopy) {
  const Device device = load_device("mi250x");
  const Device changed = device.with("memory.l2.latency", 200, "a what-if");
  EXPECT_EQ(changed.chip().l2.latency, 200);
  EXPECT_EQ(changed.setting("memory.l2.latency").source, "a what-if");
  EXPECT_NE(device.chip().l2.latency, 200);
}

TEST(Device, RefusesWhatNoHardwareCouldBe) {
  const Device device = load_device("mi300x");
  EXPECT_INPUT_ERROR(device.with("clock.peak_mhz", -1, ""), "clock.peak_mhz: expected a number from 100");
  EXPECT_INPUT_ERROR(device.with("resources.xcds", 2.5, ""), "whole number");
  EXPECT_INPUT_ERROR(device.with("resources.xcds", 7, ""), "do not divide");
  EXPECT_INPUT_ERROR(device.with("memory.l2.channels", 12, ""), "power of two");
  EXPECT_INPUT_ERROR(device.with("clock.peak_mzh", 1000, ""), "did you mean 'clock.peak_mhz'");
  EXPECT_INPUT_ERROR(Device(parse_json(R"({"base": "mi300x", "version": 3})")), "version");
  EXPECT_INPUT_ERROR(Device(parse_json(R"({"base": "mi300x", "clock": {"peak_mhz": "fast"}})")), "fast");
  EXPECT_INPUT_ERROR(Device(parse_json("[1]")), "expected an object");
  Json incomplete = device.document();
  incomplete["memory"].erase("queueing");
  EXPECT_INPUT_ERROR(Device{incomplete}, "memory.queueing is missing");
}

TEST(Device, AFileOfVersion1KeepsItsValuesAndSaysWhatNoLongerApplies) {
  const Device old = load_device("tests/data/stored/1/device.json");
  EXPECT_THAT(old.migration_notes(),
              testing::ElementsAre(testing::StartsWith("dispatch.drift_cycles no longer")));
  const Json stored = parse_json(read_file("tests/data/stored/1/device.json")).flatten();
  const Json opened = old.document().flatten();
  for (const auto& [path, value] : stored.items()) {
    if (!path.ends_with("/value") || path.starts_with("/dispatch/drift_cycles")) continue;
    EXPECT_EQ(opened.value(path, Json()), value) << path;
  }
  const Device usual = load_device("mi300x");
  EXPECT_EQ(old.chip().jitter_cycles, usual.chip().jitter_cycles);
  EXPECT_EQ(old.chip().atomics.line_ns, usual.chip().atomics.line_ns);

  const Device rewritten(parse_json(device_text(old)));
  EXPECT_EQ(rewritten.document()["version"], 2);
  EXPECT_THAT(rewritten.migration_notes(), testing::IsEmpty());
}

TEST(Device, OnlyAFileThatStatesVersion2IsRefusedARemovedParameter) {
  Json document = parse_json(R"({"base": "mi210", "dispatch": {"drift_cycles": 0}})");
  EXPECT_EQ(Device(document).migration_notes().size(), 1);
  document["version"] = 1;
  EXPECT_EQ(Device(document).migration_notes().size(), 1);
  document["version"] = 2;
  EXPECT_INPUT_ERROR(Device{document}, "drift_cycles");
  EXPECT_THAT(Device(parse_json(R"({"base": "mi210", "version": 1})")).migration_notes(), testing::IsEmpty());
}

TEST(Occupancy, NamesTheTightestLimit) {
  using enum Occupancy::Limit;
  const auto fit = [](const char* name, Demand demand) {
    const Occupancy result = occupancy(load_device(name), demand);
    return std::pair(result.workgroups, result.limit);
  };
  EXPECT_EQ(fit("mi300x", {4, 32, 0, 32, 0}), std::pair(8, wave_slots));
  EXPECT_EQ(fit("mi300x", {4, 128, 128, 32, 0}), std::pair(2, vector_registers));
  EXPECT_EQ(fit("mi300x", {4, 129, 128, 32, 0}), std::pair(1, vector_registers));
  EXPECT_EQ(fit("mi100", {4, 128, 128, 32, 0}), std::pair(2, vector_registers));
  EXPECT_EQ(fit("mi300x", {4, 32, 0, 102, 0}), std::pair(7, scalar_registers));
  EXPECT_EQ(fit("mi300x", {4, 32, 0, 32, 32769}), std::pair(1, lds));
  EXPECT_EQ(fit("mi300x", {4, 32, 0, 32, 65537}), std::pair(0, lds));
  EXPECT_EQ(fit("mi350x", {4, 32, 0, 32, 65537}), std::pair(2, lds));
  EXPECT_EQ(fit("mi100", {2, 8, 0, 16, 0}), std::pair(16, barriers));
}

TEST(Clock, FallsUntilThePowerLimitHolds) {
  Chip chip = load_device("mi300x-published").chip();
  chip.power.burst_watts = 0;
  const Load light{.energy = {.core = 0.01}, .cycles = 1e6};
  EXPECT_EQ(sustained_clock_mhz(chip, light), chip.peak_mhz);

  Load heavy{.energy = {.core = 0.8}, .cycles = 1e6};
  const double clock = sustained_clock_mhz(chip, heavy);
  EXPECT_LT(clock, chip.peak_mhz);
  EXPECT_NEAR(watts_at(chip, heavy, clock), chip.power.limit_watts, 0.1);
  chip.power.burst_watts = 200;
  EXPECT_GT(sustained_clock_mhz(chip, heavy), clock);
  const Load longer{.energy = {.core = 800}, .cycles = 1e9};
  EXPECT_NEAR(sustained_clock_mhz(chip, longer), clock, 0.1);

  chip.power.burst_share = 0.7;
  EXPECT_LT(sustained_clock_mhz(chip, {.energy = heavy.energy, .cycles = 1e6, .back_to_back = true}), clock);
  EXPECT_NEAR(sustained_clock_mhz(chip, {.energy = longer.energy, .cycles = 1e9, .back_to_back = true}),
              clock, 0.1);

  chip.power.burst_watts = 0;
  heavy.zero_data = true;
  EXPECT_GT(sustained_clock_mhz(chip, heavy), clock);
}

}  // namespace
}  // namespace wavesim::models
