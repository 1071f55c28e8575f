/** How long work in hand gets to finish. Docker kills a container 10 s after asking it to stop. */
export const GRACE_MS = 7000;
