// Plotly is far larger than the rest of the page, so it is fetched only once a chart is needed.

import { ApiError } from "../api.js";
import { element } from "../dom.js";

/** @type {Promise<void> | undefined} */
let loading;

export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = undefined;
      reject(new ApiError("the server does not answer", 0));
    };
    document.head.append(element("script", { src: "static/plotly.js", onload: () => resolve(), onerror }));
  });
  return loading;
}
