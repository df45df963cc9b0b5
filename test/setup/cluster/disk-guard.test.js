// The listings are made up, in the format of lsblk; no real disk is looked at.
import { expect, test } from "vitest";
import { describeDisk, diskRefusal, parseLsblk } from "../../../src/setup/cluster/flash/disk-guard.ts";

const IMAGE_SIZE = 3e9;
const CARD = { name: "/dev/sdb", type: "disk", size: 31914983424, rm: true, ro: false, model: "SD Reader  " };
const part = (fields) => ({ ...CARD, name: "/dev/sdb1", type: "part", model: null, mountpoints: [null], ...fields });
const listed = (fields) => parseLsblk(JSON.stringify({ blockdevices: [{ ...CARD, mountpoints: [null], ...fields }] }));
const mounted = (...mountpoints) => ({ children: [part(), part({ name: "/dev/sdb2", mountpoints })] });
const SLOT = { name: "/dev/mmcblk0", rm: false, model: null };

test.for([
  ["a blank card in a reader", {}, null],
  ["a used card that is not mounted", mounted(null), null],
  ["a card in a built-in slot", SLOT, "SD"],
  ["a card of exactly the image's size", { size: IMAGE_SIZE }, null],
])("%s may be written", ([, fields, mmcType]) => {
  expect(diskRefusal(listed(fields), mmcType, IMAGE_SIZE)).toBeNull();
});

test.for([
  ["an internal or USB hard disk", { rm: false }, "not removable"],
  ["a soldered eMMC", SLOT, "not removable", "MMC"],
  ["the card that this Pi runs from", { ...SLOT, ...mounted("/") }, "this machine's system", "SD"],
  ["a root among several mounts", mounted("/srv", "/"), "this machine's system"],
  ["a live system's stick", mounted("/run/live/medium"), "this machine's system"],
  ["a stick in use as swap", mounted("[SWAP]"), "this machine's system"],
  ["an encrypted root", { children: [part({ children: [part({ type: "crypt", mountpoints: ["/"] })] })] }, "system"],
  ["a card that the desktop mounted", mounted("/media/me/bootfs"), '/dev/sdb2 is mounted at "/media/me/bootfs"'],
  ["a mounted card without partitions", { mountpoints: ["/mnt"] }, "/dev/sdb is mounted"],
  ["a member of an array", { children: [part({ name: "/dev/md0", type: "raid1" })] }, "/dev/md0 (raid1) is using it"],
  ["a partition", part(), "not a whole disk"],
  ["an empty reader", { size: 0 }, "no card"],
  ["a locked card", { ro: true }, "lock switch"],
  ["a small card", { size: IMAGE_SIZE - 512 }, "needs 3 GB"],
])("%s is refused", ([, fields, message, mmcType = null]) => {
  expect(diskRefusal(listed(fields), mmcType, IMAGE_SIZE)).toContain(message);
});

test("a listing that leaves any doubt gives no disk", () => {
  const doubtful = [listed({ rm: "0" }), listed({ mountpoints: undefined }), listed({ children: [{}] })];
  expect([...doubtful, parseLsblk('{"blockdevices": []}'), parseLsblk("")]).toEqual(Array(5).fill(null));
});

test("a disk is named with its model and size", () => {
  expect([listed({}), listed(SLOT)].map(describeDisk)).toEqual([
    "/dev/sdb (SD Reader, 31.9 GB)",
    "/dev/mmcblk0 (31.9 GB)",
  ]);
});
