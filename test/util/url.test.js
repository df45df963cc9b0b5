import { expect, test } from "vitest";
import { shownUrl, urlBelow, withoutSecretsOf } from "../../src/util/url.ts";

test.for([
  ["http://gateway:8080", "http://gateway:8080"],
  ["http://gateway:8080/function/metrics/appmetrics", "http://gateway:8080/function/metrics/appmetrics"],
  ["https://me:s3cret@[::1]:9090/s3cret/metrics?s3cret#s3cret", "https://[::1]:9090/…/metrics?…"],
  ["HTTP:host/metrics;key=s3cret?a=b c", "http://host/…?…"],
  ["http://me:s3/cret@host", "…"],
])("%s is shown as %s", ([url, shown]) => {
  expect(shownUrl(url)).toBe(shown);
});

test("a reply that repeats the URL loses its secrets, escaped or not", () => {
  const url = "http://host/key%2Fone/metrics?v=1&token=key%2Btwo%3D%3D";
  expect(withoutSecretsOf(url, "1: no /key%2Fone/metrics?v=1&token=key%2Btwo%3D%3D (key/one, key+two==)")).toBe(
    "1: no /…/metrics?v=1&token=… (…, …)",
  );
});

test("a route goes before the URL's own query", () => {
  expect(urlBelow("http://host/base/?token=t#part", "/api")).toBe("http://host/base/api?token=t");
  expect(urlBelow("http://host?token=t", "/api?at=1")).toBe("http://host/api?at=1&token=t");
});
