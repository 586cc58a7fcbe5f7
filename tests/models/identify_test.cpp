#include "models/identify.h"

#include <gmock/gmock.h>

#include "models/chip.h"
#include "models/device.h"

namespace wavesim::models {
namespace {

using enum isa::Target;

TEST(Identify, TellsTheDevicesOfATargetApart) {
  EXPECT_EQ(identify_device(gfx950, {.peak_mhz = 2200, .memory_gb = 270.6}).device, "mi350x");
  EXPECT_EQ(identify_device(gfx950, {.peak_mhz = 2400, .memory_gb = 309.2}).device, "mi355x");
  EXPECT_EQ(identify_device(gfx942, {.compute_units = 80}).device, "mi308x");
  EXPECT_EQ(identify_device(gfx942, {.peak_mhz = 1420, .memory_gb = 206.1}).device, "mi308x");
  EXPECT_EQ(identify_device(gfx942, {.compute_units = 228}).device, "mi300a");
  EXPECT_EQ(identify_device(gfx942, {.peak_mhz = 2100, .memory_gb = 206.1}).device, "mi300x");
  EXPECT_EQ(identify_device(gfx942, {.peak_mhz = 2100, .memory_gb = 274.9}).device, "mi325x");
  EXPECT_EQ(identify_device(gfx90a, {.compute_units = 104}).device, "mi210");
}

TEST(Identify, NamesTheDevicesThatFitAsWell) {
  const Identification found = identify_device(gfx942, {.compute_units = 304});
  EXPECT_EQ(found.device, "mi300x");
  EXPECT_FALSE(found.certain);
  EXPECT_THAT(found.reason, testing::HasSubstr("gfx942 with 304 compute units, which could also be mi325x;"));
  EXPECT_TRUE(identify_device(gfx908, {}).certain);
}

TEST(Identify, KnowsTheMemoryOfEveryDevice) {
  for (const std::string& name : device_names()) {
    const Device device = load_device(name);
    const GpuFacts facts = {device.resources().compute_units, device.chip().peak_mhz, 1000};
    EXPECT_EQ(identify_device(device.target(), facts).device, name == "mi300x" ? "mi325x" : name);
  }
}

}  // namespace
}  // namespace wavesim::models
