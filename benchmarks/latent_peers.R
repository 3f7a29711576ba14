# Fits one of the benchmark's models with lcmm or flexmix: Rscript latent_peers.R MODEL DATA_FOLDER
# It prints a line for each number of classes: that number, the log-likelihood and the seconds.
suppressMessages({library(lcmm); library(flexmix); library(survival)})
arguments <- commandArgs(TRUE)
model <- arguments[1]
pbc <- read.csv(file.path(arguments[2], "cohorts/pbcseq.csv"))
pbc <- transform(pbc, y = log(bili), t = day / 365.25, end = futime / 365.25, died = 1 * (status == 2))
paquid <- transform(read.csv(file.path(arguments[2], "lcmm/paquid_normalised.csv")), t = age65)

one_class <- list(
  b = quote(hlme(y ~ t + I(t^2), random = ~t, subject = "id", data = pbc)),
  c = quote(hlme(normMMSE ~ t + I(t^2) + CEP, random = ~ t + I(t^2), subject = "ID", data = paquid)),
  d = quote(lcmm(CESD ~ t * male, random = ~t, subject = "ID", data = paquid, link = "5-quant-splines")),
  e = quote(Jointlcmm(y ~ t + I(t^2), random = ~t, survival = Surv(end, died) ~ 1,
                      hazard = "Weibull", hazardtype = "Specific", subject = "id", data = pbc))
)
starts <- c(a = 30, b = 30, c = 30, d = 15, e = 15)[[model]]

set.seed(1)
for (k in seq_len(c(a = 4, b = 4, c = 3, d = 2, e = 3)[[model]])) {
  seconds <- system.time(capture.output(
    if (model == "a") {
      fit <- stepFlexmix(y ~ t + I(t^2) | id, data = pbc, k = k, nrep = if (k == 1) 1 else starts,
                         model = FLXMRglmfix(varFix = TRUE), verbose = FALSE)
      refit(fit)  # the standard errors
      found <- logLik(fit)
    } else if (k == 1) {
      first <- eval(one_class[[model]])
      found <- first$loglik
    } else {
      call <- one_class[[model]]
      call$ng <- k
      call$mixture <- if (model == "d") ~t else ~ t + I(t^2)
      found <- eval(bquote(gridsearch(.(call), rep = starts, maxiter = 15, minit = first)))$loglik
    }
  ))[["elapsed"]]
  cat(k, format(as.numeric(found), digits = 10), seconds, "\n")
}
